"""Playing a stored run back, with no effects, and keeping a journal for that unasked."""

from flow_lsp.runtime.journal.recording import Recording, store_to_read
from flow_lsp.runtime.journal.session import LenientStore
from flow_lsp.runtime.programs.playback import PlayedRun
