; A line is one level deeper for each of these that began on an earlier line.
[
  (block)
  (arguments)
  (function_call)
  (combination)
  (group)
  (list)
  (object)
] @indent.begin

; Their later lines start with `|`, `->`, a modifier or a description.
[
  (pipe)
  (let)
  (carry)
  (wait)
  (call)
  (argument)
  (describe)
  (port)
  (header)
  (field)
] @indent.begin

[
  ")"
  "]"
  "}"
] @indent.branch @indent.end

; White space inside a `"""` string is part of its value.
(string) @indent.auto
