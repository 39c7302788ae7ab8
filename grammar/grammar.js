/**
 * The grammar of Flow.
 *
 * It is total: every text has a tree without ERROR nodes. Wherever something is required, the
 * scanner may supply an empty `missing_*` node instead, and what cannot be placed becomes `junk`.
 * A mistake therefore costs its own statement, and messages never depend on error recovery.
 *
 * Every token is listed in `externals`, in the order of `enum Symbol` in src/symbols.h, because
 * that is how the scanner learns whether the next token is acceptable.
 */

/// <reference types="tree-sitter-cli/dsl" />

const KEYWORDS = `
  abort advance after all and as backoff by call cancel default desc describe drain else fail false
  first flow for forward header headers id if in interleave into it let log logf matching max node
  nodes not null of on one or out parallel repeat required retry run skip status stream struct tee
  then timeout true try unique unordered until via wait where while with within zip
`.trim().split(/\s+/);

// tests/language/test_operators.py holds these, and the operators' tokens, to language/operators.py.
const PRECEDENCE = {
  conditional: 1, or: 2, and: 3, not: 4, comparison: 5, sum: 6, product: 7, minus: 8, cast: 9,
};

const keyword = ($, word) => alias($[`_${word}`], word);
const missing = ($, what) => alias($._missing, $[`missing_${what}`]);
const required = ($, rule, what) => choice(rule, missing($, what));

const name = $ => required($, $.word, 'name');
const string = $ => required($, $.string, 'string');
const code = $ => required($, $.word, 'code');
const colon = $ => required($, ':', 'colon');
const operand = $ => required($, $._value, 'value');
const type = $ => required($, $.type, 'type');
const lineBreak = $ => optional($._newline);

// `_end` is empty. It makes an expression take all it can, and spares the parse table a copy of
// the expression states for each place in which one can stand.
const givenValue = $ => seq($._value, $._end);
const value = $ => choice(givenValue($), missing($, 'value'));
const reference = $ => choice(seq($._postfix, $._end), missing($, 'name'));

const commaSeparated = item => seq(item, repeat(seq(',', item)));
const breakable = ($, item) => seq(item, repeat(seq(',', lineBreak($), item)));

const closing = ($, token, text) =>
  seq(optional(alias($._bracket_junk, $.junk)), choice(alias(token, text), $.unclosed));
const closeParenthesis = $ => closing($, $._close_parenthesis, ')');
const closeBracket = $ => closing($, $._close_bracket, ']');

const items = ($, item) => seq(
  lineBreak($),
  repeat(seq(item, lineBreak($), ',', lineBreak($))),
  optional(seq(item, lineBreak($))),
);

function lines($, open, member) {
  const line = choice(seq(member, optional($.junk)), $.junk);
  return seq(
    alias(open, '{'),
    lineBreak($),
    repeat(choice(seq(line, $._newline), seq(optional(line), $.early_close, lineBreak($)))),
    optional(line),
    choice(alias($._close_block, '}'), $.unclosed_block),
  );
}

const body = ($, rule) => seq(
  optional(alias($._header_junk, $.junk)),
  choice(seq(optional($.misplaced_break), field('body', rule)), $.missing_block),
);

const binary = ($, precedence, operator) => prec.left(precedence, seq(
  field('left', $._value),
  field('operator', alias(operator, $.operator)),
  field('right', operand($)),
));

const objectFrom = ($, open) =>
  seq(alias(open, '{'), items($, choice($.pair, $.spread)), closing($, $._close_object, '}'));

const stageName = ($, token) => field('name', alias(token, $.stage_name));
const logValue = $ => choice(givenValue($), $._no_log_value, missing($, 'log_value'));
const logFormat = $ => choice(
  seq($.string, repeat(seq(givenValue($), ',')), optional(givenValue($)), $._end),
  missing($, 'format'),
);

module.exports = grammar({
  name: 'flow',

  extras: $ => [/[ \t\r]/, $.comment, $._wrap],

  externals: $ => [
    // Layout, and the tokens that stand in for mistakes.
    $._newline, $._wrap, $.comment, $._end, $._enter_header, $._no_value, $._no_log_value,
    $._missing, $.missing_block, $.misplaced_break, $.unclosed, $.unclosed_block, $.early_close,
    $._junk_token, $._junk_open, $._junk_close, $._junk_block,
    // Brackets, by what they open or close.
    $._open_arguments, $._open_group, $._open_names, $._close_parenthesis,
    $._open_index, $._open_list, $._close_bracket,
    $._open_object, $._open_typed, $._close_object, $._open_block, $._close_block,
    // Literals and words.
    $.number, $._count, $.duration, $.string, $._adjacent_string, $._description_string,
    $.word, $.level, $._race,
    // The names of stages, by what follows them.
    $._literal_stage, $._amount_stage, $._value_stage, $._optional_stage, $._group_stage,
    $._sort_stage, $._fold_stage, $._then_stage, $._log_stage, $._logf_stage,
    // Symbols.
    $._ellipsis, '..', '.', '->', '<-', $._comparison, '=', $._sign, $._minus, $._product,
    '|', ':', ',', $._code_comma,
    ...KEYWORDS.map(word => $[`_${word}`]),
  ],

  rules: {
    source_file: $ => repeat(choice($._newline, $.flow, $.struct, $.junk)),

    // Declarations

    flow: $ => seq(
      keyword($, 'flow'),
      optional(field('name', $.dotted_name)),
      body($, alias($._flow_body, $.block)),
    ),
    _flow_body: $ => lines($, $._open_block, choice($.describe, $.port, $.header, $._statement)),

    struct: $ => seq(
      keyword($, 'struct'),
      field('name', name($)),
      body($, alias($._struct_body, $.block)),
    ),
    _struct_body: $ => lines($, $._open_block, choice($.describe, $.field)),

    dotted_name: $ => choice(seq($.word, repeat(seq('.', name($)))), $.string),

    describe: $ => seq(keyword($, 'describe'), $.description),
    description: $ => repeat1(alias($._description_string, $.string)),

    port: $ => seq(
      field('direction', alias(choice($._in, $._out), $.direction)),
      field('name', $.word),
      colon($),
      type($),
      repeat(choice(alias($._stream, $.stream), alias($._required, $.required), $.default)),
      optional($.description),
    ),

    header: $ => seq(
      keyword($, 'header'),
      field('name', $.string),
      optional(seq(keyword($, 'as'), field('alias', name($)))),
      optional($.default),
      optional($.description),
    ),

    field: $ => seq(
      field('name', $.word),
      colon($),
      type($),
      repeat(choice(
        alias($._required, $.required),
        alias($._unique, $.unique),
        $.matching,
        $.one_of,
        $.default,
        $.range,
      )),
      optional($.description),
    ),
    matching: $ => seq(keyword($, 'matching'), string($)),
    one_of: $ => seq(keyword($, 'one'), required($, keyword($, 'of'), 'of'), value($)),
    default: $ => seq(keyword($, 'default'), value($)),
    range: $ => prec.right(choice(
      seq(optional(field('low', $._bound)), '..', optional(field('high', $._bound))),
      seq(field('low', $._bound), missing($, 'dots')),
    )),
    _bound: $ => choice($.number, $.duration),

    type: $ => choice(
      $.string,
      seq($.word, repeat(seq('.', name($))), optional($.type_parameters), repeat($.list_suffix)),
    ),
    type_parameters: $ => seq(
      alias($._open_index, '['),
      $.type,
      repeat(seq(',', type($))),
      closeBracket($),
    ),
    list_suffix: $ => seq(alias($._open_index, '['), closeBracket($)),

    // Statements

    _statement: $ => choice(
      $.binding, $.call, $.pipe, $.block_statement, $.wait, $.drain, $.for, $.repeat, $.let,
      $.advance, $.carry, $.until, $.if, $.nodes, $.skip, $.counted_skip, $.cancel, $.fail,
      $.abort, $.log, $.logf,
    ),

    block: $ => lines($, $._open_block, $._statement),
    block_statement: $ => seq(optional(alias($._try, $.try)), $.block),

    binding: $ => seq(
      field('name', $.word),
      '=',
      choice(
        $.call, $.node, alias($._try_pipe, $.pipe), $.block_statement, $.wait, $.drain, $.for,
        $.repeat, missing($, 'step'),
      ),
    ),

    pipe: $ => seq(
      choice(seq(alias($._try, $.try), $.pipeline), alias($._given_pipeline, $.pipeline)),
      $._pipe_end,
    ),
    _try_pipe: $ => seq(alias($._try, $.try), $.pipeline, $._pipe_end),
    _pipe_end: $ => choice(seq($.destinations, optional($.after)), missing($, 'arrow')),
    destinations: $ => seq('->', breakable($, reference($))),
    after: $ => seq(keyword($, 'after'), breakable($, name($))),

    call: $ => seq(
      optional(alias($._try, $.try)),
      alias(choice($._run, $._call), $.verb),
      field('action', required($, $.dotted_name, 'action')),
      required($, $.arguments, 'arguments'),
      repeat(choice(
        alias($._tee, $.tee), $.via, $.timeout, $.retry, $.after, $.id, $.with, $.forward,
      )),
    ),
    arguments: $ => seq(alias($._open_arguments, '('), items($, $.argument), closeParenthesis($)),
    argument: $ => seq(field('name', $.word), colon($), $.pipeline),
    via: $ => seq(keyword($, 'via'), name($)),
    timeout: $ => seq(keyword($, 'timeout'), required($, $._amount, 'duration')),
    retry: $ => prec.right(seq(
      keyword($, 'retry'),
      required($, $._amount, 'number'),
      repeat(choice($.backoff, $.codes)),
    )),
    backoff: $ => seq(keyword($, 'backoff'), required($, $._amount, 'duration')),
    codes: $ => seq(keyword($, 'on'), code($), repeat(seq(alias($._code_comma, ','), code($)))),
    _amount: $ => choice($.number, $.duration, $.word, alias($._named_part, $.path), $.group),
    _named_part: $ => seq($.word, repeat1($.member)),
    id: $ => seq(keyword($, 'id'), value($)),
    with: $ => seq(keyword($, 'with'), commaSeparated(seq(string($), colon($), value($)))),
    forward: $ => seq(
      choice(
        seq(keyword($, 'forward'), required($, keyword($, 'headers'), 'headers')),
        alias($._headers, $.bare_headers),
      ),
      commaSeparated(string($)),
    ),

    node: $ => seq(
      keyword($, 'node'),
      choice(
        seq(alias($._open_arguments, '('), optional(givenValue($)), closeParenthesis($)),
        missing($, 'node_parentheses'),
      ),
      optional($.placement),
    ),
    placement: $ => seq(keyword($, 'in'), name($)),
    nodes: $ => seq(keyword($, 'nodes'), field('name', name($)), optional($.block)),

    wait: $ => seq(
      keyword($, 'wait'),
      choice(reference($), $.several),
      optional($.timeout),
      optional($.destinations),
      optional($.after),
    ),
    several: $ => seq(
      alias(choice($._first, $._all), $.quantifier),
      keyword($, 'of'),
      breakable($, reference($)),
      $._end,
    ),
    drain: $ => seq(keyword($, 'drain'), reference($), optional($.after)),
    cancel: $ => seq(keyword($, 'cancel'), name($), optional($.after)),
    fail: $ => seq(keyword($, 'fail'), optional($._code_and_message), optional($.after)),
    abort: $ => seq(
      keyword($, 'abort'),
      reference($),
      optional($._code_and_message),
      optional($.after),
    ),
    _code_and_message: $ => seq(givenValue($), optional(givenValue($))),
    log: $ => seq(
      keyword($, 'log'),
      optional($.level),
      choice(givenValue($), seq($._no_log_value, missing($, 'log_value')), missing($, 'log_value')),
      optional($.after),
    ),
    logf: $ => seq(keyword($, 'logf'), optional($.level), logFormat($), optional($.after)),

    if: $ => seq(
      keyword($, 'if'),
      $._enter_header,
      field('condition', value($)),
      body($, $.block),
      repeat($.else_if),
      optional($.else),
    ),
    else_if: $ => seq(
      keyword($, 'else'),
      keyword($, 'if'),
      $._enter_header,
      field('condition', value($)),
      body($, $.block),
    ),
    else: $ => seq(keyword($, 'else'), body($, $.block)),

    for: $ => seq(
      keyword($, 'for'),
      $._enter_header,
      commaSeparated(field('variable', name($))),
      choice(seq(keyword($, 'in'), $.pipeline, optional($.parallel)), missing($, 'in')),
      body($, $.block),
      optional($.after),
    ),
    repeat: $ => seq(
      keyword($, 'repeat'),
      $._enter_header,
      optional($.start),
      optional($.max),
      body($, $.block),
      optional($.after),
    ),
    start: $ => seq(field('variable', $.word), choice(seq('=', value($)), missing($, 'equals'))),
    max: $ => seq(keyword($, 'max'), required($, $._amount, 'number')),
    carry: $ => seq(field('variable', $.word), '<-', $.pipeline),
    until: $ => seq(alias(choice($._until, $._while), $.verb), value($)),

    let: $ => seq(
      keyword($, 'let'),
      commaSeparated(field('name', name($))),
      required($, '=', 'equals'),
      $.pipeline,
    ),
    advance: $ => seq(keyword($, 'advance'), name($)),

    counted_skip: $ => seq(
      keyword($, 'skip'),
      alias($._count, $.number),
      reference($),
      optional($.after),
    ),
    skip: $ => seq(
      keyword($, 'skip'),
      breakable($, choice($.pipeline, $.outputs)),
      optional($.owner),
      optional($.after),
    ),
    outputs: $ => seq(
      alias($._open_names, '('),
      lineBreak($),
      breakable($, name($)),
      choice(
        seq($.owner, lineBreak($), closeParenthesis($)),
        seq(lineBreak($), closeParenthesis($), required($, $.owner, 'of')),
      ),
    ),
    owner: $ => seq(keyword($, 'of'), name($)),

    // Pipelines

    pipeline: $ => prec.right(seq(value($), repeat($._any_stage))),
    _given_pipeline: $ => seq(givenValue($), repeat($._any_stage)),
    _any_stage: $ => choice($.stage, alias($._bare_stage, $.stage)),

    stage: $ => prec.right(seq(
      '|',
      lineBreak($),
      optional(alias($._try, $.try)),
      choice(
        seq(stageName($, $._literal_stage), optional(choice($.number, $.duration, $.string))),
        seq(stageName($, $._amount_stage), choice($._amount, $.string, $._missing), optional($.within)),
        seq(stageName($, $._value_stage), value($)),
        seq(stageName($, $._group_stage), optional(alias($._by, $.by)), value($)),
        seq(stageName($, $._optional_stage), choice(value($), $._no_value)),
        seq(
          stageName($, $._sort_stage),
          optional(seq(alias($._by, $.by), value($))),
          optional(alias($._desc, $.desc)),
        ),
        seq(
          stageName($, $._fold_stage),
          choice(seq($._postfix, $._end), missing($, 'seed')),
          required($, $.accumulator, 'accumulator'),
        ),
        seq(stageName($, $._then_stage), $._source),
        seq(stageName($, $._log_stage), optional($.level), logValue($)),
        seq(stageName($, $._logf_stage), optional($.level), logFormat($)),
        missing($, 'stage'),
      ),
      repeat($._tail),
    )),
    _bare_stage: $ => prec.right(seq(
      choice(seq(stageName($, $._then), $._source), seq(stageName($, $._where), value($))),
      repeat($._tail),
    )),
    _source: $ => choice(seq($._postfix, $._end), missing($, 'value')),
    accumulator: $ => seq(
      keyword($, 'as'),
      field('variable', name($)),
      choice(seq(',', lineBreak($)), missing($, 'comma')),
      value($),
    ),
    _tail: $ => prec(1, choice(
      $.parallel, alias($._unordered, $.unordered), $.into, $.retry, $.timeout,
    )),
    within: $ => seq(keyword($, 'within'), required($, $._amount, 'duration')),
    parallel: $ => seq(keyword($, 'parallel'), required($, $._amount, 'number')),
    into: $ => seq(keyword($, 'into'), reference($)),

    // Expressions

    _value: $ => choice($._postfix, $.conditional, $.binary, $.not, $.minus, $.cast),
    conditional: $ => prec.right(PRECEDENCE.conditional, seq(
      $._value,
      keyword($, 'if'),
      field('condition', value($)),
      choice(seq(keyword($, 'else'), operand($)), missing($, 'else')),
    )),
    binary: $ => choice(
      binary($, PRECEDENCE.or, $._or),
      binary($, PRECEDENCE.and, $._and),
      binary($, PRECEDENCE.comparison, choice($._comparison, $._in)),
      binary($, PRECEDENCE.sum, $._sign),
      binary($, PRECEDENCE.product, $._product),
    ),
    minus: $ => prec(PRECEDENCE.minus, seq(alias($._minus, '-'), operand($))),
    not: $ => prec(PRECEDENCE.not, seq(keyword($, 'not'), operand($))),
    cast: $ => prec(PRECEDENCE.cast, seq($._value, alias($._as, $.operator), type($))),

    _postfix: $ => choice($._primary, $.path, $.status, $.race),
    path: $ => seq($._primary, repeat1(choice($.member, $.index))),
    member: $ => seq('.', name($)),
    index: $ => seq(alias($._open_index, '['), value($), closeBracket($)),
    status: $ => seq(keyword($, 'status'), $._postfix),
    race: $ => seq(alias($._race, 'wait'), $.several),

    _primary: $ => choice(
      $.number, $.duration, $.string, $.strings, $.word,
      alias($._true, $.true), alias($._false, $.false), alias($._null, $.null), alias($._it, $.it),
      $.function_call, $.combination, $.group, $.list, $.object, $.typed_value,
    ),
    strings: $ => seq($.string, repeat1(alias($._adjacent_string, $.string))),
    function_call: $ => seq(
      field('name', $.word),
      alias($._open_arguments, '('),
      items($, choice(givenValue($), alias($._named_value, $.argument))),
      closeParenthesis($),
    ),
    _named_value: $ => seq(field('name', $.word), ':', value($)),
    combination: $ => seq(
      field('name', alias(choice($._zip, $._interleave), $.word)),
      alias($._open_group, '('),
      items($, givenValue($)),
      closeParenthesis($),
    ),
    group: $ => seq(
      alias($._open_group, '('),
      lineBreak($),
      value($),
      repeat($.stage),
      lineBreak($),
      closeParenthesis($),
    ),
    list: $ => seq(
      alias($._open_list, '['),
      items($, choice(givenValue($), $.spread)),
      closeBracket($),
    ),
    object: $ => objectFrom($, $._open_object),
    typed_value: $ => seq(field('type', choice($.word, $.path)), alias($._typed_object, $.object)),
    _typed_object: $ => objectFrom($, $._open_typed),
    pair: $ => seq(field('key', choice($.word, $.string, $.strings)), colon($), value($)),
    spread: $ => seq(alias($._ellipsis, '...'), $._source),

    // What cannot be placed. Brackets in it still pair up, so that it takes its own closers.

    junk: $ => prec.right(repeat1(choice($._junk_piece, $._junk_lines))),
    _header_junk: $ => repeat1($._junk_piece),
    _bracket_junk: $ => seq($._junk_piece, repeat(choice($._junk_piece, $._newline))),
    _junk_piece: $ => choice(
      $._junk_token,
      seq($._junk_open, lineBreak($), optional($._bracket_junk), $._junk_close),
    ),
    _junk_lines: $ => lines($, $._junk_block, choice($.port, $.header, $._statement)),

    // Tokens that the generated lexer reads once the scanner has found them acceptable.

    ...Object.fromEntries(
      KEYWORDS.map(word => [`_${word}`, _ => token(choice(word, word.toUpperCase()))]),
    ),
    word: _ => /[A-Za-z_$\u0080-\u{10FFFF}](-?[A-Za-z0-9_$\u0080-\u{10FFFF}])*/u,
    _ellipsis: _ => token(prec(1, choice('...', '…'))),
    _comparison: _ => token(choice('==', '!=', '<', '<=', '>', '>=')),
    _sign: _ => token(choice('+', '-')),
    _product: _ => token(choice('*', '/', '%')),
  },
});
