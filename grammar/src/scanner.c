// Decides, before every token, what the parser gets next.
//
// If the token is acceptable it is passed on, by this scanner or by the generated lexer. If not,
// the parser gets an empty token that ends or stands in for something, or the token becomes junk.
// So the parser never meets an error. Line breaks, keywords that are names here, and the three
// kinds of `{` are settled on the way.

#include "lookahead.h"
#include "tree_sitter/alloc.h"

// Deeper than the language allows, so that lowering is what reports it. Past this, a bracket
// opens nothing, which keeps the cost of unwinding bounded.
#define DEEPEST 200
#define TRACKED_BRACES 32

typedef struct {
  uint32_t braces;     // A bit for each open bracket that is a `{`.
  uint8_t brackets;    // Open in the current statement.
  uint8_t blocks;
  uint8_t grouped_at;  // The depth of the outermost group, list or object; 0 outside any.
  uint8_t flags;
} State;

enum {
  IN_HEADER = 1,      // Between `if`, `for` or `repeat` and its body.
  BETWEEN_LINES = 2,  // A line break has been judged; blank lines and comments remain.
  INDENTED = 4,       // The current line is.
  ABANDONING = 8,     // The next declaration has begun while blocks are open.
};

typedef struct {
  Reader reader;
  State *state;
  const bool *valid;
} Scan;

static bool emit(Scan *scan, Symbol symbol) {
  scan->reader.lexer->result_symbol = (TSSymbol)symbol;
  return true;
}

static bool emit_read(Scan *scan, Symbol symbol) {
  mark(&scan->reader);
  return emit(scan, symbol);
}

static bool accepts(const Scan *scan, Symbol symbol) {
  return symbol < SYMBOL_LIMIT && scan->valid[symbol];
}

static void set_flag(State *state, uint8_t flag, bool on) {
  state->flags = (uint8_t)(on ? state->flags | flag : state->flags & ~flag);
}

// Brackets

static uint32_t brace_bit(const State *state) {
  return state->brackets && state->brackets <= TRACKED_BRACES ? 1u << (state->brackets - 1) : 0;
}

static bool open_bracket(Scan *scan, Symbol symbol, Symbol token) {
  State *state = scan->state;
  state->brackets++;
  if (token == OPEN_BLOCK) state->braces |= brace_bit(state);
  if (!state->grouped_at && IS_ANY(symbol, OPEN_GROUP, OPEN_LIST, OPEN_OBJECT, OPEN_TYPED)) {
    state->grouped_at = state->brackets;
  }
  return emit(scan, symbol);
}

static bool close_bracket(Scan *scan, Symbol symbol) {
  State *state = scan->state;
  if (state->grouped_at == state->brackets) state->grouped_at = 0;
  state->braces &= ~brace_bit(state);
  state->brackets--;
  return emit(scan, symbol);
}

static bool open_block(Scan *scan, Symbol symbol) {
  scan->state->blocks++;
  set_flag(scan->state, IN_HEADER, false);
  return emit(scan, symbol);
}

static bool close_block(Scan *scan, Symbol symbol) {
  if (--scan->state->blocks == 0) set_flag(scan->state, ABANDONING, false);
  return emit(scan, symbol);
}

// Tokens that do not fit

static bool can_be_junk(const State *state, Symbol token) {
  if (token == NEWLINE || token == END_OF_TEXT) return false;
  if (token == CLOSE_BLOCK) return !state->brackets && !state->blocks;
  return !state->brackets || !IS_ANY(token, CLOSE_PARENTHESIS, CLOSE_BRACKET, ARROW);
}

// Ends whatever the parser is in, without reading anything.
static bool stand_in(Scan *scan) {
  const bool *valid = scan->valid;
  if (valid[END]) return emit(scan, END);
  if (valid[MISSING]) return emit(scan, MISSING);
  if (valid[MISSING_BLOCK]) {
    set_flag(scan->state, IN_HEADER, false);
    return emit(scan, MISSING_BLOCK);
  }
  if (valid[JUNK_CLOSE]) return close_bracket(scan, JUNK_CLOSE);
  if (valid[UNCLOSED]) return close_bracket(scan, UNCLOSED);
  return valid[UNCLOSED_BLOCK] && close_block(scan, UNCLOSED_BLOCK);
}

static bool refuse(Scan *scan, Symbol token) {
  if (!scan->valid[JUNK_TOKEN] || !can_be_junk(scan->state, token)) return stand_in(scan);
  finish(&scan->reader, token);
  return emit_read(scan, JUNK_TOKEN);
}

// Line breaks

// Passes white space and notes whether the line that it ends on is indented.
static void pass_blanks(Scan *scan, bool skip) {
  TSLexer *lexer = scan->reader.lexer;
  for (; lexer->lookahead == '\n' || is_space(lexer->lookahead); lexer->advance(lexer, skip)) {
    set_flag(scan->state, INDENTED, lexer->lookahead != '\n');
  }
}

static bool scan_between_lines(Scan *scan) {
  pass_blanks(scan, true);
  if (next(&scan->reader) == '#') {
    read_comment(&scan->reader);
    return emit_read(scan, COMMENT);
  }
  set_flag(scan->state, BETWEEN_LINES, false);
  return emit_read(scan, WRAP);
}

// Whether a line that starts with `token` goes on with the line above.
static bool continues(Scan *scan, Symbol token) {
  const bool *valid = scan->valid;
  Reader *reader = &scan->reader;
  bool grouped = scan->state->grouped_at != 0;
  switch (token) {
    // Only a pipeline outside grouping parentheses takes a bare `then`, or a `|` on a new line.
    case PIPE: return valid[PIPE] && valid[KW_THEN];
    case ARROW:
    case KW_ELSE: return valid[token];
    case KW_OR: case KW_AND: case SIGN: case PRODUCT: case COMPARISON:
      return grouped && valid[token];
    case MINUS: return grouped && valid[SIGN];
    case KW_IF: return grouped && valid[KW_IF] && valid[END] && !has_body(reader);
    case STRING:
      if (valid[ADJACENT_STRING]) return grouped;
      return valid[DESCRIPTION_STRING] && strings_to_line_end(reader);
    case KW_THEN: case KW_WHERE: return valid[token] && !follows_name(peek(reader));
    // Only a call takes `tee`, and only a call goes on with a modifier.
    case KW_TEE: case KW_VIA: case KW_TIMEOUT: case KW_AFTER: case KW_WITH: case KW_ID:
    case KW_FORWARD: case KW_HEADERS:
      return valid[KW_TEE] && !follows_name(peek(reader));
    case KW_RETRY: return valid[KW_RETRY] && starts_amount(peek(reader));
    default: return false;
  }
}

// Whether a line that starts with `token` shows that the line above was left unfinished.
static bool interrupts(Scan *scan, Symbol token) {
  if (scan->state->brackets) return is_statement_line(&scan->reader, token);
  return scan->valid[LITERAL_STAGE] && is_statement_head(token, peek(&scan->reader));
}

static bool scan_line_break(Scan *scan) {
  State *state = scan->state;
  Reader *reader = &scan->reader;
  const bool *valid = scan->valid;
  if (valid[NO_VALUE]) return emit(scan, NO_VALUE);
  if (valid[NO_LOG_VALUE]) return emit(scan, NO_LOG_VALUE);
  if (valid[END] && !state->grouped_at) return emit(scan, END);

  // Where a break is sure to be taken, its token can cover the blank lines.
  bool covered = false;
  if (valid[NEWLINE] && !state->brackets && !valid[LITERAL_STAGE]) {
    pass_blanks(scan, false);
    mark(reader);
    covered = next(reader) != '#';
  }
  read_blank_lines(reader);
  Symbol token = peek(reader), verdict;
  if (continues(scan, token)) {
    verdict = WRAP;
  } else if (token == OPEN_BLOCK && valid[MISPLACED_BREAK]) {
    verdict = MISPLACED_BREAK;
  } else if (valid[NEWLINE] && !interrupts(scan, token)) {
    verdict = NEWLINE;
  } else {
    return stand_in(scan);
  }
  set_flag(state, BETWEEN_LINES, !covered);
  return emit(scan, verdict);
}

// Words

// Whether a word that is acceptable both as a keyword and as a name is the keyword here.
static bool is_keyword_here(Scan *scan, Symbol keyword) {
  Reader *reader = &scan->reader;
  if (keyword == KW_BY) return starts_key(reader);
  Symbol following = peek(reader);
  if (scan->valid[CLOSE_PARENTHESIS] && following == COLON) return false;  // A named argument.
  if (scan->valid[KW_LET] && (following == EQUALS || following == CARRY)) return false;
  switch (keyword) {
    case KW_TRUE: case KW_FALSE: case KW_NULL: case KW_IT: case KW_NOT: case KW_AFTER: return true;
    case KW_IN: case KW_OUT: case KW_STATUS: return is_word(following);
    case KW_HEADER: return following == STRING;
    case KW_DESCRIBE: return has_description(reader, following);
    case KW_ZIP: case KW_INTERLEAVE: return following == OPEN_GROUP;
    case KW_FIRST: case KW_ALL: return following == KW_OF;
    case KW_MAX: return following != EQUALS;
    default: return !follows_name(following) && following != DOT && following != OPEN_LIST;
  }
}

// After `log`, a word is a level if it is one, or if a second value would follow it otherwise.
static bool is_level_here(Reader *reader) {
  bool known = LOOK_UP(reader, LEVEL_WORDS) == LEVEL;
  Symbol following = peek(reader);
  if (known) return !IS_ANY(following, DOT, OPEN_LIST, OPEN_GROUP);
  if (is_word(following)) return !IS_ANY(following, KW_AND, KW_OR, KW_IN, KW_AS, KW_IF, KW_AFTER);
  return following == STRING || following == NUMBER;
}

// The empty token that this word calls for instead of starting an optional value, or WORD.
static Symbol ending_before(const Scan *scan, Symbol word) {
  const bool *valid = scan->valid;
  if (valid[NO_VALUE] && IS_ANY(word, KW_ELSE, KW_PARALLEL, KW_UNORDERED, KW_MAX, KW_OF, KW_BY,
                                KW_DESC, KW_INTO)) {
    return NO_VALUE;
  }
  if (word == KW_AFTER && valid[NO_LOG_VALUE]) return NO_LOG_VALUE;
  if (word == KW_AFTER && valid[END]) return END;
  bool declares = valid[UNCLOSED_BLOCK] && valid[WORD] && IS_ANY(word, KW_FLOW, KW_STRUCT);
  return declares ? UNCLOSED_BLOCK : WORD;
}

static bool scan_stage_name(Scan *scan, Symbol word) {
  Symbol stage = LOOK_UP(&scan->reader, STAGE_WORDS);
  if (word == KW_TRY && scan->valid[KW_TRY]) return emit(scan, KW_TRY);
  return emit(scan, stage == WORD ? OPTIONAL_STAGE : stage);
}

static bool scan_word(Scan *scan) {
  Reader *reader = &scan->reader;
  const bool *valid = scan->valid;
  Symbol word = read_word_start(reader);
  Symbol ending = ending_before(scan, word);
  reader->marking = (valid[WORD] || valid[LITERAL_STAGE] || valid[LEVEL]) && ending == WORD;
  word = read_word_rest(reader, word);
  reader->marking = false;

  if (ending == UNCLOSED_BLOCK && word != WORD) {
    set_flag(scan->state, ABANDONING, true);
    return starts_declaration(reader) && close_block(scan, UNCLOSED_BLOCK);
  }
  if (ending != WORD && word != WORD) return emit(scan, ending);
  if (valid[LITERAL_STAGE]) return scan_stage_name(scan, word);
  if (!valid[WORD]) {
    if (valid[word]) return false;
    if (valid[LEVEL]) return emit(scan, LEVEL);
    return scan->state->flags & ABANDONING ? stand_in(scan) : refuse(scan, WORD);
  }
  if (ending != WORD) return false;
  if (word != WORD && valid[word]) return emit(scan, is_keyword_here(scan, word) ? word : WORD);
  if (word == KW_WAIT && valid[RACE]) {
    Symbol quantifier = peek(reader);
    return emit(scan, IS_ANY(quantifier, KW_FIRST, KW_ALL) && peek(reader) == KW_OF ? RACE : WORD);
  }
  return valid[LEVEL] && emit(scan, is_level_here(reader) ? LEVEL : WORD);
}

// Other tokens

// The symbol for an opening bracket, which has been read, or SYMBOL_LIMIT if none is acceptable.
static Symbol opener_for(Scan *scan, Symbol token) {
  const bool *valid = scan->valid;
  const State *state = scan->state;
  if (state->brackets + state->blocks >= DEEPEST) return SYMBOL_LIMIT;
  if (token == OPEN_GROUP && valid[OPEN_ARGUMENTS]) return OPEN_ARGUMENTS;
  if (token == OPEN_LIST && valid[OPEN_INDEX]) return OPEN_INDEX;
  if (token == OPEN_BLOCK) {
    if (valid[OPEN_TYPED] && (!(state->flags & IN_HEADER) || state->grouped_at)) return OPEN_TYPED;
    if (!valid[OPEN_BLOCK] && valid[OPEN_OBJECT]) return OPEN_OBJECT;
    if (!valid[OPEN_BLOCK] && valid[JUNK_BLOCK]) return JUNK_BLOCK;
  }
  return valid[token] ? token : valid[JUNK_OPEN] ? JUNK_OPEN : SYMBOL_LIMIT;
}

static bool scan_opener(Scan *scan, Symbol token) {
  Reader *reader = &scan->reader;
  Symbol symbol = opener_for(scan, token);
  if (symbol == SYMBOL_LIMIT) return refuse(scan, token);
  mark(reader);
  // Only where a statement starts is `let` acceptable, and there a `{` may open either.
  if (symbol == OPEN_BLOCK && scan->valid[KW_LET] && opens_object(reader)) symbol = OPEN_OBJECT;
  if (symbol == OPEN_GROUP && scan->valid[OPEN_NAMES] && opens_names(reader)) symbol = OPEN_NAMES;
  if (symbol == OPEN_BLOCK || symbol == JUNK_BLOCK) return open_block(scan, symbol);
  return open_bracket(scan, symbol, token);
}

static bool scan_closer(Scan *scan, Symbol token) {
  State *state = scan->state;
  const bool *valid = scan->valid;
  bool brace = token == CLOSE_BLOCK;
  if (brace && valid[CLOSE_BLOCK]) {
    mark(&scan->reader);
    // An indented `}` with statements after it is a slip, and must not cost them their flow.
    if (state->blocks == 1 && state->flags & INDENTED &&
        !IS_ANY(peek_past_lines(&scan->reader), KW_FLOW, KW_STRUCT, END_OF_TEXT)) {
      return emit(scan, EARLY_CLOSE);
    }
    return close_block(scan, CLOSE_BLOCK);
  }
  Symbol symbol = brace ? CLOSE_OBJECT : token;
  if (valid[JUNK_CLOSE] && brace == ((state->braces & brace_bit(state)) != 0)) symbol = JUNK_CLOSE;
  if (!valid[symbol]) return refuse(scan, token);
  mark(&scan->reader);
  return close_bracket(scan, symbol);
}

// In `run f(a: xs | map g(it) retry 2 on ABORTED, b: 1)`, the comma starts the next argument.
static bool scan_comma_after_code(Scan *scan) {
  mark(&scan->reader);
  bool has_code = is_word(peek(&scan->reader)) && peek(&scan->reader) != COLON;
  return emit(scan, has_code || !scan->valid[COMMA] ? CODE_COMMA : COMMA);
}

static bool scan_token(Scan *scan) {
  Reader *reader = &scan->reader;
  const bool *valid = scan->valid;
  Symbol token = peek(reader);
  bool stops = IS_ANY(token, CLOSE_BLOCK, ARROW, PIPE, END_OF_TEXT);
  if (valid[NO_LOG_VALUE] && stops) return emit(scan, NO_LOG_VALUE);
  if (valid[NO_VALUE] && (stops || token == CLOSE_PARENTHESIS || token == COMMA)) {
    return emit(scan, NO_VALUE);
  }
  switch (token) {
    case OPEN_GROUP: case OPEN_LIST: case OPEN_BLOCK: return scan_opener(scan, token);
    case CLOSE_PARENTHESIS: case CLOSE_BRACKET: case CLOSE_BLOCK: return scan_closer(scan, token);
    case NUMBER:
      if (!valid[NUMBER]) break;
      token = read_number(reader);
      return emit(scan, token == NUMBER && valid[COUNT] ? COUNT : token);
    case STRING:
      if (valid[ADJACENT_STRING]) token = ADJACENT_STRING;
      else if (!valid[STRING]) token = DESCRIPTION_STRING;
      if (!valid[token]) return refuse(scan, STRING);
      read_string(reader);
      return emit_read(scan, token);
    case MINUS:
      if (valid[SIGN]) return false;
      if (valid[MINUS]) return emit_read(scan, MINUS);
      break;
    case COMMA:
      if (valid[CODE_COMMA]) return scan_comma_after_code(scan);
      if (valid[COMMA]) return false;
      break;
    default:
      if (accepts(scan, token)) return false;
  }
  return refuse(scan, token);
}

bool tree_sitter_flow_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid) {
  Scan scan = {.reader = {.lexer = lexer}, .state = payload, .valid = valid};
  // No state takes both. Everything is offered only in error recovery, as after invalid UTF-8.
  if (valid[ENTER_HEADER] && valid[END]) return false;
  if (scan.state->flags & BETWEEN_LINES) return scan_between_lines(&scan);
  lexer->mark_end(lexer);
  if (valid[ENTER_HEADER]) {
    set_flag(scan.state, IN_HEADER, true);
    return emit(&scan, ENTER_HEADER);
  }
  while (is_space(lexer->lookahead)) lexer->advance(lexer, true);
  if (lexer->lookahead == '\n' || lexer->lookahead == '#') return scan_line_break(&scan);
  return is_word_start(lexer->lookahead) ? scan_word(&scan) : scan_token(&scan);
}

void *tree_sitter_flow_external_scanner_create(void) { return ts_calloc(1, sizeof(State)); }

void tree_sitter_flow_external_scanner_destroy(void *payload) { ts_free(payload); }

unsigned tree_sitter_flow_external_scanner_serialize(void *payload, char *buffer) {
  memcpy(buffer, payload, sizeof(State));
  return sizeof(State);
}

void tree_sitter_flow_external_scanner_deserialize(void *payload, const char *buffer,
                                                   unsigned length) {
  if (length == sizeof(State)) memcpy(payload, buffer, sizeof(State));
  else memset(payload, 0, sizeof(State));
}
