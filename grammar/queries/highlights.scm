; Of two patterns that capture one node, the later wins.

(word) @variable

((word) @variable.builtin
  (#eq? @variable.builtin "_"))

(it) @variable.builtin

; Literals

(comment) @comment @spell

(string) @string

(description
  (string) @string.documentation)

(matching
  (string) @string.regexp)

[
  (number)
  (duration)
] @number

[
  (true)
  (false)
] @boolean

(null) @constant.builtin

(level) @constant.builtin

(codes
  (word) @constant.builtin)

; Names

(flow
  name: (dotted_name
    (word) @function))

(call
  action: (dotted_name
    (word) @function.call))

(function_call
  name: (word) @function.call)

(combination
  name: (word) @function.builtin)

(stage_name) @function.builtin

(port
  name: (word) @variable.parameter)

(header
  alias: (word) @variable.parameter)

(argument
  name: (word) @variable.parameter)

(field
  name: (word) @variable.member)

(member
  (word) @variable.member)

(pair
  key: (word) @property)

(struct
  name: (word) @type.definition)

(type
  (word) @type)

(typed_value
  type: (word) @type)

(typed_value
  type: (path
    (word) @type))

(typed_value
  type: (path
    (member
      (word) @type)))

; Keywords. An upper-case one is the same node as its lower-case form.

"flow" @keyword.function

"struct" @keyword.type

[
  "abort"
  "advance"
  "after"
  "as"
  "backoff"
  "cancel"
  "describe"
  "drain"
  "forward"
  "header"
  "headers"
  "id"
  "in"
  "into"
  "let"
  "log"
  "logf"
  "max"
  "node"
  "nodes"
  "of"
  "on"
  "parallel"
  "retry"
  "skip"
  "status"
  "timeout"
  "via"
  "wait"
  "with"
  "within"
  (by)
  (direction)
  (quantifier)
  (tee)
  (verb)
] @keyword

[
  "default"
  "matching"
  "one"
  (desc)
  (required)
  (stream)
  (unique)
  (unordered)
] @keyword.modifier

(one_of
  "of" @keyword.modifier)

[
  "if"
  "else"
] @keyword.conditional

[
  "for"
  "repeat"
] @keyword.repeat

(for
  "in" @keyword.repeat)

(until
  (verb) @keyword.repeat)

[
  "fail"
  (try)
] @keyword.exception

; Operators and punctuation

[
  "|"
  "->"
  "<-"
  "="
  ".."
  "..."
  "-"
  (operator)
] @operator

((operator) @keyword.operator
  (#match? @keyword.operator "^[A-Za-z]"))

"not" @keyword.operator

[
  "("
  ")"
  "["
  "]"
  "{"
  "}"
] @punctuation.bracket

[
  ","
  ":"
  "."
] @punctuation.delimiter
