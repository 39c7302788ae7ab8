// The grammar's `externals`, in the same order.

#ifndef FLOW_SYMBOLS_H
#define FLOW_SYMBOLS_H

// Sorted, because a keyword is found by binary search.
#define KEYWORDS(X) \
  X(ABORT, "abort") X(ADVANCE, "advance") X(AFTER, "after") X(ALL, "all") X(AND, "and") \
  X(AS, "as") X(BACKOFF, "backoff") X(BY, "by") X(CALL, "call") X(CANCEL, "cancel") \
  X(DEFAULT, "default") X(DESC, "desc") X(DESCRIBE, "describe") X(DRAIN, "drain") \
  X(ELSE, "else") X(FAIL, "fail") X(FALSE, "false") X(FIRST, "first") X(FLOW, "flow") \
  X(FOR, "for") X(FORWARD, "forward") X(HEADER, "header") X(HEADERS, "headers") X(ID, "id") \
  X(IF, "if") X(IN, "in") X(INTERLEAVE, "interleave") X(INTO, "into") X(IT, "it") X(LET, "let") \
  X(LOG, "log") X(LOGF, "logf") X(MATCHING, "matching") X(MAX, "max") X(NODE, "node") \
  X(NODES, "nodes") X(NOT, "not") X(NULL, "null") X(OF, "of") X(ON, "on") X(ONE, "one") \
  X(OR, "or") X(OUT, "out") X(PARALLEL, "parallel") X(REPEAT, "repeat") X(REQUIRED, "required") \
  X(RETRY, "retry") X(RUN, "run") X(SKIP, "skip") X(STATUS, "status") X(STREAM, "stream") \
  X(STRUCT, "struct") X(TEE, "tee") X(THEN, "then") X(TIMEOUT, "timeout") X(TRUE, "true") \
  X(TRY, "try") X(UNIQUE, "unique") X(UNORDERED, "unordered") X(UNTIL, "until") X(VIA, "via") \
  X(WAIT, "wait") X(WHERE, "where") X(WHILE, "while") X(WITH, "with") X(WITHIN, "within") \
  X(ZIP, "zip")

#define KEYWORD_SYMBOL(name, text) KW_##name,

typedef enum Symbol {
  NEWLINE, WRAP, COMMENT, END, ENTER_HEADER, NO_VALUE, NO_LOG_VALUE,
  MISSING, MISSING_BLOCK, MISPLACED_BREAK, UNCLOSED, UNCLOSED_BLOCK, EARLY_CLOSE,
  JUNK_TOKEN, JUNK_OPEN, JUNK_CLOSE, JUNK_BLOCK,
  OPEN_ARGUMENTS, OPEN_GROUP, OPEN_NAMES, CLOSE_PARENTHESIS,
  OPEN_INDEX, OPEN_LIST, CLOSE_BRACKET,
  OPEN_OBJECT, OPEN_TYPED, CLOSE_OBJECT, OPEN_BLOCK, CLOSE_BLOCK,
  NUMBER, COUNT, DURATION, STRING, ADJACENT_STRING, DESCRIPTION_STRING,
  WORD, LEVEL, RACE,
  LITERAL_STAGE, AMOUNT_STAGE, VALUE_STAGE, OPTIONAL_STAGE, GROUP_STAGE,
  SORT_STAGE, FOLD_STAGE, THEN_STAGE, LOG_STAGE, LOGF_STAGE,
  ELLIPSIS, DOTS, DOT, ARROW, CARRY, COMPARISON, EQUALS, SIGN, MINUS, PRODUCT,
  PIPE, COLON, COMMA, CODE_COMMA,
  KEYWORDS(KEYWORD_SYMBOL)

  // What only the scanner tells apart. No state of the parser lists these.
  SYMBOL_LIMIT,
  END_OF_TEXT,
  STRAY_CHARACTER,
} Symbol;

#endif
