// Questions about the tokens ahead. Each one reads on from where the reader stands.

#ifndef FLOW_LOOKAHEAD_H
#define FLOW_LOOKAHEAD_H

#include "reader.h"

static bool ends_statement(Symbol token) { return IS_ANY(token, NEWLINE, CLOSE_BLOCK, END_OF_TEXT); }

// Whether the word before this token must be a name that starts a statement.
static bool follows_name(Symbol token) { return IS_ANY(token, ARROW, PIPE, EQUALS, CARRY); }

// Whether this word can go on from a value, rather than start a new one.
static bool is_infix_word(Symbol token) {
  return IS_ANY(token, KW_AND, KW_OR, KW_IN, KW_AS, KW_IF, KW_THEN, KW_WHERE);
}

// Whether this token can start the amount after `retry`.
static bool starts_amount(Symbol token) {
  return is_word(token) ? !is_infix_word(token) : IS_ANY(token, NUMBER, OPEN_GROUP);
}

// After the `by` of `group`: whether a key follows. If none does, `by` is a name.
static bool starts_key(Reader *reader) {
  bool spaced = is_space(next(reader));
  Symbol token = peek(reader);
  switch (token) {
    case NUMBER: case STRING: return true;
    case OPEN_GROUP: case OPEN_LIST: return spaced;
    case MINUS: return spaced && !is_space(next(reader));
    case OPEN_BLOCK:  // An object, or the body of a `for`.
      read_blank_lines(reader);
      if ((token = peek(reader)) == ELLIPSIS) return true;
      finish(reader, token);
      return peek(reader) == COLON;
    default:
      return is_word(token) && !is_infix_word(token) &&
             !IS_ANY(token, KW_PARALLEL, KW_UNORDERED, KW_INTO, KW_AFTER);
  }
}

// After an `if` that starts a line inside brackets: whether it is a statement, with a body.
static bool has_body(Reader *reader) {
  for (int depth = 0;;) {
    Symbol token = peek(reader);
    if (depth == 0 && token == OPEN_BLOCK) return true;
    if (IS_ANY(token, NEWLINE, END_OF_TEXT, KW_ELSE)) return false;
    if (IS_ANY(token, OPEN_GROUP, OPEN_LIST, OPEN_BLOCK)) depth++;
    if (IS_ANY(token, CLOSE_PARENTHESIS, CLOSE_BRACKET, CLOSE_BLOCK) && depth-- == 0) return false;
    finish(reader, token);
  }
}

// At a string: the number of strings that fill the rest of the line, or 0 if there is more on it.
static int strings_to_line_end(Reader *reader) {
  int strings = 0;
  Symbol token = STRING;
  for (; token == STRING; token = peek(reader)) {
    read_string(reader);
    strings++;
  }
  return ends_statement(token) ? strings : 0;
}

// After `describe`.
static bool has_description(Reader *reader, Symbol following) {
  if (following != NEWLINE) return following == STRING;
  read_blank_lines(reader);
  return peek(reader) == STRING && strings_to_line_end(reader) == 1;
}

// After a `{` that starts a statement.
static bool opens_object(Reader *reader) {
  Symbol token = peek(reader);
  if (token != STRING) return token == CLOSE_BLOCK || token == ELLIPSIS;
  read_string(reader);
  return peek(reader) == COLON;
}

static Symbol peek_past_lines(Reader *reader) {
  Symbol token = peek(reader);
  if (token != NEWLINE) return token;
  read_blank_lines(reader);
  return peek(reader);
}

// After a `(` that follows `skip`: `(a, b) of c`, `(a of c)` and `(a) of c` list outputs.
static bool opens_names(Reader *reader) {
  if (!is_word(peek_past_lines(reader))) return false;
  Symbol token = peek(reader);
  if (token == CLOSE_PARENTHESIS) return peek(reader) == KW_OF;
  return token == COMMA || token == KW_OF;
}

// After `flow` or `struct` inside a block: whether this is the head of the next declaration.
static bool starts_declaration(Reader *reader) {
  Symbol token = peek(reader);
  if (is_infix_word(token) || !(is_word(token) || token == STRING)) return false;
  for (; is_word(token) || token == STRING || token == DOT; token = peek(reader)) {
    finish(reader, token);
  }
  return token == OPEN_BLOCK;
}

// Whether these two tokens can only start a statement or declaration.
static bool is_statement_head(Symbol first, Symbol second) {
  if (second == EQUALS || second == CARRY) return is_word(first);
  return IS_ANY(first, KW_RUN, KW_CALL, KW_LET, KW_FOR, KW_IF, KW_IN, KW_OUT, KW_FLOW, KW_STRUCT) &&
         is_word(second) && !is_infix_word(second) && second != KW_OF;
}

// Whether the line that starts with `token` can only be a statement. Inside brackets, that shows
// that one was left open above, and the mistake need not take this line with it.
static bool is_statement_line(Reader *reader, Symbol token) {
  if (is_word(token)) {
    Symbol first = token;
    token = peek(reader);
    if (is_statement_head(first, token)) return true;
  }
  for (int depth = 0; token != NEWLINE && token != END_OF_TEXT; token = peek(reader)) {
    if (depth == 0 && IS_ANY(token, ARROW, EQUALS, CARRY)) return true;
    if (IS_ANY(token, OPEN_GROUP, OPEN_LIST, OPEN_BLOCK)) depth++;
    if (IS_ANY(token, CLOSE_PARENTHESIS, CLOSE_BRACKET, CLOSE_BLOCK) && depth-- == 0) break;
    finish(reader, token);
  }
  return false;
}

#endif
