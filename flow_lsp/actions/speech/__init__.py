"""Recording and transcription. Only `handlers` imports without the `speech` extra."""

OR_A_FILE = 'or record from a file with `{device_name: "speech.wav"}`'
