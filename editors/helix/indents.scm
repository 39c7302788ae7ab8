[
  (block)
  (arguments)
  (function_call)
  (combination)
  (group)
  (list)
  (object)
] @indent

[
  ")"
  "]"
  "}"
] @outdent
