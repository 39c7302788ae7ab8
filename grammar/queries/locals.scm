; Scopes. The braces of `nodes` are none: names bound there stay visible after them.

[
  (flow)
  (for)
  (repeat)
  (block_statement)
  (else)
  (accumulator)
] @local.scope

(if
  body: (block) @local.scope)

(else_if
  body: (block) @local.scope)

; Definitions

((flow
  name: (dotted_name) @local.definition.function)
  (#set! definition.function.scope "parent"))

(struct
  name: (word) @local.definition.type)

(port
  name: (word) @local.definition.parameter)

(header
  alias: (word) @local.definition.parameter)

(binding
  name: (word) @local.definition.var)

(let
  name: (word) @local.definition.var)

(nodes
  name: (word) @local.definition.var)

(for
  variable: (word) @local.definition.var)

(start
  variable: (word) @local.definition.var)

(accumulator
  variable: (word) @local.definition.var)

; References

(word) @local.reference
