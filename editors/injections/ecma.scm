; A template that opens with a declaration, after any comments.
((template_string) @injection.content
  (#match? @injection.content "^`([ \t\r\n]|#[^\n]*\n)*(flow|FLOW|struct|STRUCT)( +[^ \n{]+)? *[{][ \r\n]")
  (#not-match? @injection.content "^[^{]*struct[^}]*;")
  (#set! injection.language "flow"))

; A template with the tag `flow`.
((call_expression
  function: (identifier) @_tag
  arguments: (template_string) @injection.content)
  (#eq? @_tag "flow")
  (#set! injection.language "flow"))

; A template below a marker.
((comment) @_marker
  .
  (lexical_declaration
    (variable_declarator
      value: (template_string) @injection.content))
  (#match? @_marker "language ?[=] ?flow *([*]/)?$")
  (#set! injection.language "flow"))
