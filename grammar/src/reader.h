// Reads Flow's tokens without regard to the parser's state.
//
// The lexer cannot step back. Marking the end of a token gives up the empty token at its start,
// so nothing here marks unless `marking` says that an empty token is no longer an option.

#ifndef FLOW_READER_H
#define FLOW_READER_H

#include <stdlib.h>
#include <string.h>

#include "symbols.h"
#include "tree_sitter/parser.h"

typedef struct {
  const char *text;
  Symbol symbol;
} Spelling;

#include "words.h"

#define KEYWORD_SPELLING(name, text) {text, KW_##name},
static const Spelling KEYWORD_WORDS[] = {KEYWORDS(KEYWORD_SPELLING)};

#define LONGEST_KEYWORD 23
#define ONE_CHARACTER_ELLIPSIS 0x2026

typedef struct {
  TSLexer *lexer;
  bool marking;
  bool hyphen_read;  // A word was followed by a `-` that turned out not to belong to it.
  char word[LONGEST_KEYWORD + 1];  // The last word in lower case, or "" if it can be no keyword.
} Reader;

static inline int32_t next(const Reader *reader) { return reader->lexer->lookahead; }
static inline bool at_end(const Reader *reader) {
  return next(reader) == 0 && reader->lexer->eof(reader->lexer);
}
static inline void step(Reader *reader) { reader->lexer->advance(reader->lexer, false); }
static inline void mark(Reader *reader) { reader->lexer->mark_end(reader->lexer); }

static inline bool take(Reader *reader, int32_t character) {
  if (next(reader) != character) return false;
  step(reader);
  return true;
}

static inline bool is_space(int32_t c) { return c == ' ' || c == '\t' || c == '\r'; }
static inline bool is_digit(int32_t c) { return c >= '0' && c <= '9'; }
static inline bool is_lower(int32_t c) { return c >= 'a' && c <= 'z'; }
static inline bool is_upper(int32_t c) { return c >= 'A' && c <= 'Z'; }
static inline bool is_letter(int32_t c) { return is_lower(c) || is_upper(c); }
static inline bool is_word_part(int32_t c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '$' || c > 0x7f;
}
static inline bool is_word_start(int32_t c) {
  return is_word_part(c) && !is_digit(c) && c != ONE_CHARACTER_ELLIPSIS;
}

static Symbol find_spelling(const char *word, const Spelling *table, size_t length) {
  size_t low = 0, high = word[0] ? length : 0;
  while (low < high) {
    size_t middle = (low + high) / 2;
    int order = strcmp(word, table[middle].text);
    if (order == 0) return table[middle].symbol;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return WORD;
}

// The symbol that the last word has in a table, or WORD.
#define LOOK_UP(reader, table) find_spelling((reader)->word, table, sizeof table / sizeof *table)

// Reads a word as far as its first hyphen.
static Symbol read_word_start(Reader *reader) {
  size_t length = 0;
  bool lower = true, upper = true;
  for (; is_word_part(next(reader)); step(reader)) {
    int32_t c = next(reader);
    lower = lower && !is_upper(c) && c <= 0x7f && length < LONGEST_KEYWORD;
    upper = upper && !is_lower(c) && c <= 0x7f && length < LONGEST_KEYWORD;
    if (lower || upper) reader->word[length++] = (char)(is_upper(c) ? c - 'A' + 'a' : c);
  }
  reader->word[lower || upper ? length : 0] = '\0';
  return LOOK_UP(reader, KEYWORD_WORDS);
}

// Reads the rest of a word whose start spelt `symbol`.
static Symbol read_word_rest(Reader *reader, Symbol symbol) {
  for (;;) {
    if (reader->marking) mark(reader);
    if (!take(reader, '-')) return symbol;
    if (!is_word_part(next(reader))) {
      reader->hyphen_read = true;
      return symbol;
    }
    while (is_word_part(next(reader))) step(reader);
    reader->word[0] = '\0';
    symbol = WORD;
  }
}

// Reads digits and dots, and stops before `..`. Returns false if it had to read past its end.
static bool read_digits(Reader *reader, bool mark_end) {
  for (;;) {
    while (is_digit(next(reader))) step(reader);
    if (mark_end) mark(reader);
    if (!take(reader, '.')) return true;
    if (next(reader) == '.') return false;
  }
}

// Reads and marks a number or a duration. A later piece counts only if it has a unit too.
static Symbol read_number(Reader *reader) {
  if (!read_digits(reader, true) || !is_letter(next(reader))) return NUMBER;
  do {
    while (is_letter(next(reader))) step(reader);
    mark(reader);
  } while (is_digit(next(reader)) && read_digits(reader, false) && is_letter(next(reader)));
  return DURATION;
}

// Reads a string. One that is left open ends with its line, or with the text if it is `"""`.
static void read_string(Reader *reader) {
  step(reader);
  int wanted = 1;
  if (take(reader, '"')) {
    if (!take(reader, '"')) return;
    wanted = 3;
  }
  for (int quotes = 0; quotes < wanted && !at_end(reader);) {
    int32_t c = next(reader);
    if (c == '\n' && wanted == 1) return;
    step(reader);
    quotes = c == '"' ? quotes + 1 : 0;
    if (c == '\\' && !at_end(reader)) {
      // An escaped line break is one character, whichever way the file ends its lines.
      if (take(reader, '\r')) take(reader, '\n');
      else step(reader);
    }
  }
}

static void read_comment(Reader *reader) {
  while (next(reader) != '\n' && !at_end(reader)) step(reader);
}

static void read_blank_lines(Reader *reader) {
  for (;;) {
    if (next(reader) == '#') read_comment(reader);
    else if (next(reader) == '\n' || is_space(next(reader))) step(reader);
    else return;
  }
}

static Symbol after_hyphen(Reader *reader) {
  if (take(reader, '>')) return ARROW;
  return is_digit(next(reader)) ? NUMBER : MINUS;
}

// Tells what the next token is. Words and symbols are read. Of a number, string or line break
// (which a comment counts as) the rest is left, and each bracket has one symbol for all its uses.
static Symbol peek(Reader *reader) {
  if (reader->hyphen_read) {
    reader->hyphen_read = false;
    return after_hyphen(reader);
  }
  while (is_space(next(reader))) step(reader);
  int32_t c = next(reader);
  if (is_word_start(c)) return read_word_rest(reader, read_word_start(reader));
  if (is_digit(c)) return NUMBER;
  if (c == '"') return STRING;
  if (c == '\n' || c == '#') return NEWLINE;
  if (at_end(reader)) return END_OF_TEXT;
  step(reader);
  switch (c) {
    case '(': return OPEN_GROUP;
    case ')': return CLOSE_PARENTHESIS;
    case '[': return OPEN_LIST;
    case ']': return CLOSE_BRACKET;
    case '{': return OPEN_BLOCK;
    case '}': return CLOSE_BLOCK;
    case '|': return PIPE;
    case ':': return COLON;
    case ',': return COMMA;
    case '+': return SIGN;
    // `**`, `//` and `/*` come from other languages, and get a message of their own.
    case '*': return next(reader) == '*' ? STRAY_CHARACTER : PRODUCT;
    case '/': return next(reader) == '/' || next(reader) == '*' ? STRAY_CHARACTER : PRODUCT;
    case '%': return PRODUCT;
    case '-': return after_hyphen(reader);
    case '=': return take(reader, '=') ? COMPARISON : EQUALS;
    case '!': return take(reader, '=') ? COMPARISON : STRAY_CHARACTER;
    case '.': return !take(reader, '.') ? DOT : take(reader, '.') ? ELLIPSIS : DOTS;
    case ONE_CHARACTER_ELLIPSIS: return ELLIPSIS;
    case '<':
      if (take(reader, '-')) return CARRY;
      take(reader, '=');
      return COMPARISON;
    case '>':
      take(reader, '=');
      return COMPARISON;
    default: return STRAY_CHARACTER;
  }
}

// Reads what `peek` left of a token.
static void finish(Reader *reader, Symbol token) {
  if (token == STRING) read_string(reader);
  while (token == NUMBER && is_word_part(next(reader))) step(reader);
}

static inline bool is_word(Symbol token) {
  return token == WORD || (token >= KW_ABORT && token < SYMBOL_LIMIT);
}

static bool is_among(Symbol token, const Symbol *symbols, size_t length) {
  while (length--) {
    if (symbols[length] == token) return true;
  }
  return false;
}

#define IS_ANY(token, ...) \
  is_among(token, (const Symbol[]){__VA_ARGS__}, sizeof((Symbol[]){__VA_ARGS__}) / sizeof(Symbol))

#endif
