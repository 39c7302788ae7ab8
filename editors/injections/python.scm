; A string that opens with a declaration, after any comments. An f-string comes in pieces.
((string
  (string_content) @injection.content) @_string
  (#match? @_string "^[A-Za-z]*[\"']+[\\\\]?([ \t\r\n]|#[^\n]*\n)*(flow|FLOW|struct|STRUCT)( +[^ \n{]+)? *[{]+[ \r\n]")
  (#not-match? @_string "^[^{]*struct[^}]*;")
  (#set! injection.language "flow")
  (#set! injection.include-children)
  (#set! injection.combined))

; A string below a marker.
((comment) @_marker
  .
  (expression_statement
    (assignment
      right: (string
        (string_content) @injection.content)))
  (#match? @_marker "language ?[=] ?flow *$")
  (#set! injection.language "flow")
  (#set! injection.include-children))
