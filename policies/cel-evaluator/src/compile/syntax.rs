//! The `cel` crate's parser, behind limits that it lacks.

use super::MAX_DEPTH;
use crate::CompileError;
use cel::common::ast::IdedExpr;
use cel::parser::pratt_parser::{Lexer, TokenKind, get_binary_op_info};
use cel::parser::{ParseErrors, PrattParser};

/// As in Kubernetes.
const MAX_CHARACTERS: usize = 100_000;

/// The estimate of a tree's height may be several times the truth, so it has a wider limit than [`MAX_DEPTH`].
const MAX_ESTIMATE: usize = 8 * MAX_DEPTH;

pub(super) fn parse(source: &str) -> Result<IdedExpr, CompileError> {
    if source.len() > MAX_CHARACTERS && source.chars().nth(MAX_CHARACTERS).is_some() {
        return Err(CompileError::at(source, 0, format!("the expression is longer than {MAX_CHARACTERS} characters")));
    }
    if let Some(offset) = find_excess_depth(source) {
        return Err(CompileError::at(source, offset, too_deep()));
    }
    run_parser(source).map_err(|errors| {
        let first = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first());
        let (message, (line, column)) = first.map_or(("Syntax error", (1, 1)), |error| (&error.msg, error.pos));
        // The parser's columns count bytes.
        let line_start: usize = source.split_inclusive('\n').take(line.max(1) as usize - 1).map(str::len).sum();
        CompileError::at(source, line_start + column.max(1) as usize - 1, message)
    })
}

fn run_parser(source: &str) -> Result<IdedExpr, ParseErrors> {
    let parser = PrattParser::new().max_recursion_depth(MAX_DEPTH as u16).error_recovery_limit(4);
    parser.enable_optional_syntax(true).enable_variadic_operator_asts(true).parse(source)
}

/// The parser gives out the places of its nodes only with an error, so this parses again with one at the end.
pub(super) fn error_at(source: &str, id: u64, message: String) -> CompileError {
    let errors = run_parser(&format!("{source}\n)")).err().map(|errors| errors.errors).unwrap_or_default();
    let place = errors.iter().find_map(|error| error.source_info.as_ref()?.offset_for(id));
    CompileError::at(source, place.map_or(0, |(start, _)| start as usize), message)
}

pub(super) fn too_deep() -> String {
    format!("the expression is nested deeper than {MAX_DEPTH} levels")
}

/// What stands between two brackets.
#[derive(Default)]
struct Level {
    /// Since the last comma.
    conditionals: usize,
    /// Since the last comma, `&&` or `||`.
    operators: usize,
    /// The height of the highest part that is complete.
    below: usize,
}

impl Level {
    fn height(&self) -> usize {
        self.conditionals + self.operators + self.below
    }
}

/// The parser counts only brackets. A long `a ? b : c ? ...` would overflow its stack, and so would dropping the tree
/// of a long `a + b + ...` or `a.b.c...`.
fn find_excess_depth(source: &str) -> Option<usize> {
    let mut lexer = Lexer::new(source);
    // Each with the height of its highest earlier part.
    let mut outer: Vec<(Level, usize)> = Vec::new();
    let (mut level, mut highest, mut open_conditionals) = (Level::default(), 0, 0);
    let mut previous = TokenKind::TokEnd;
    loop {
        let token = lexer.lex();
        match token.kind {
            TokenKind::TokEnd => return None,
            TokenKind::TokWhitespace | TokenKind::TokComment => continue,
            TokenKind::TokLeftParen | TokenKind::TokLeftBracket | TokenKind::TokLeftBrace => {
                level.operators += 1;
                outer.push((std::mem::take(&mut level), std::mem::take(&mut highest)));
            }
            TokenKind::TokRightParen | TokenKind::TokRightBracket | TokenKind::TokRightBrace => {
                let inner = highest.max(level.height());
                open_conditionals -= level.conditionals;
                (level, highest) = outer.pop().unwrap_or_default();
                level.below = level.below.max(inner);
            }
            TokenKind::TokComma => {
                open_conditionals -= level.conditionals;
                highest = highest.max(std::mem::take(&mut level).height());
            }
            TokenKind::TokLogicalAnd | TokenKind::TokLogicalOr => {
                highest = highest.max(level.height());
                level = Level { conditionals: level.conditionals, ..Level::default() };
            }
            TokenKind::TokQuestion if !matches!(previous, TokenKind::TokDot | TokenKind::TokLeftBracket) => {
                level.conditionals += 1;
                open_conditionals += 1;
            }
            kind if kind == TokenKind::TokDot || get_binary_op_info(kind).kind != TokenKind::TokError => {
                level.operators += 1;
            }
            _ => {}
        }
        previous = token.kind;
        if level.height() > MAX_ESTIMATE || outer.len() + open_conditionals > MAX_DEPTH {
            return Some(token.start);
        }
    }
}
