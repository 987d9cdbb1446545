//! A group's expression: calls of members, joined by `&&`, `||`, `!`, `==`, `!=` and brackets.

use usher_core::spelling;

/// These bound the recursion of both parsing and evaluation.
const MAX_DEPTH: usize = 64;
const MAX_BYTES: usize = 16 << 10;

/// From the loosest to the tightest.
const OPERATORS: [&[(&str, Operator)]; 3] =
    [&[("||", Operator::Or)], &[("&&", Operator::And)], &[("==", Operator::Equal), ("!=", Operator::Unequal)]];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
}

#[derive(Debug, PartialEq)]
pub enum Expression {
    Constant(bool),
    /// By position in the list of names.
    Member(usize),
    Not(Box<Self>),
    /// Read from left to right.
    Chain(Box<Self>, Vec<(Operator, Self)>),
}

impl Expression {
    pub fn parse(text: &str, members: &[&str]) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is longer than {} KiB", MAX_BYTES >> 10));
        }
        let mut parser = Parser { rest: text, members };
        let expression = parser.chain(0, 0)?;
        if parser.rest.trim().is_empty() { Ok(expression) } else { Err(parser.expected("&&, ||, == or !=")) }
    }

    /// Asks only the members that can change the result. `None` is a member that failed: it stays
    /// unknown under `!` and `==`, so that a crash can never be what allows a request.
    pub fn evaluate(&self, ask: &mut impl FnMut(usize) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Constant(truth) => Some(*truth),
            Self::Member(position) => ask(*position),
            Self::Not(inner) => inner.evaluate(ask).map(|truth| !truth),
            Self::Chain(first, rest) => {
                rest.iter().fold(first.evaluate(ask), |left, (operator, right)| match (operator, left) {
                    (Operator::Or, Some(true)) | (Operator::And, Some(false)) => left,
                    (Operator::Or, None) => right.evaluate(ask).filter(|truth| *truth),
                    (_, None) => None,
                    (Operator::Or | Operator::And, Some(_)) => right.evaluate(ask),
                    (Operator::Equal, Some(left)) => right.evaluate(ask).map(|right| left == right),
                    (Operator::Unequal, Some(left)) => right.evaluate(ask).map(|right| left != right),
                })
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    members: &'a [&'a str],
}

impl Parser<'_> {
    fn chain(&mut self, level: usize, depth: usize) -> Result<Expression, String> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(depth) };
        let first = self.chain(level + 1, depth)?;
        let mut rest = Vec::new();
        while let Some((_, operator)) = operators.iter().find(|(token, _)| self.takes(token)) {
            rest.push((*operator, self.chain(level + 1, depth)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self, depth: usize) -> Result<Expression, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested deeper than {MAX_DEPTH} levels"));
        }
        if self.takes("!") {
            return Ok(Expression::Not(Box::new(self.operand(depth + 1)?)));
        }
        if self.takes("(") {
            let inner = self.chain(0, depth + 1)?;
            return if self.takes(")") { Ok(inner) } else { Err(self.expected("a closing bracket")) };
        }
        let end = self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if word.is_empty() {
            return Err(self.expected("a member's name"));
        }
        self.rest = rest;
        if let Ok(truth) = word.parse() {
            return Ok(Expression::Constant(truth));
        }
        let position = self.members.iter().position(|member| *member == word);
        let position = position.ok_or_else(|| spelling::unknown("member", word, self.members.iter().copied()))?;
        if self.takes("(") && self.takes(")") { Ok(Expression::Member(position)) } else { Err(self.expected("()")) }
    }

    fn takes(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{found}`"),
            None => format!("expected {what} at the end"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;
    use usher_cel::{Arena, Env, Evaluation, Value};

    const MEMBERS: [&str; 3] = ["a", "b_2", "truely"];

    fn random(rng: &mut Rng, depth: u32) -> String {
        match rng.u8(if depth == 0 { 0..2 } else { 0..7 }) {
            0 if rng.u8(..4) == 0 => rng.bool().to_string(),
            0 | 1 => format!("{}()", MEMBERS[rng.usize(..3)]),
            2 => format!("!({})", random(rng, depth - 1)),
            3 => format!("({})", random(rng, depth - 1)),
            _ => {
                let operator = ["&&", " || ", "==", "\n!= "][rng.usize(..4)];
                format!("{}{operator}{}", random(rng, depth - 1), random(rng, depth - 1))
            }
        }
    }

    /// CEL, in which Kubewarden checks these expressions, has the same grammar and precedence.
    fn by_cel(text: &str, answers: [bool; 3]) -> bool {
        let put = |text: String, (name, truth): (&&str, bool)| text.replace(&format!("{name}()"), &truth.to_string());
        let text = MEMBERS.iter().zip(answers).fold(text.to_owned(), put);
        let program = Env::new().compile(&text, &[]).unwrap();
        Evaluation::new(&Arena::new(), &[]).eval(&program).unwrap() == Value::Bool(true)
    }

    #[test]
    fn agrees_with_cel_and_never_decides_on_a_failed_member() {
        let mut rng = Rng::with_seed(6);
        for _ in 0..300 {
            let text = random(&mut rng, 4);
            let expression = Expression::parse(&text, &MEMBERS).unwrap();
            let mut answers = [rng.bool(), rng.bool(), rng.bool()];
            assert_eq!(expression.evaluate(&mut |n| Some(answers[n])), Some(by_cel(&text, answers)), "{text}");

            let failed = rng.usize(..3);
            if let Some(result) = expression.evaluate(&mut |n| (n != failed).then_some(answers[n])) {
                for truth in [false, true] {
                    answers[failed] = truth;
                    assert_eq!(by_cel(&text, answers), result, "{text}");
                }
            }
        }
    }

    #[test]
    fn damaged_text_is_refused_or_means_what_cel_says() {
        let mut rng = Rng::with_seed(7);
        let mut refused = 0;
        for _ in 0..3000 {
            let mut letters: Vec<char> = random(&mut rng, 3).chars().collect();
            let at = rng.usize(..letters.len());
            letters[at] = rng.choice(['(', ')', '!', '&', '|', '=', 'é', '"']).unwrap();
            let text = String::from_iter(letters);
            match Expression::parse(&text, &MEMBERS) {
                Ok(parsed) => {
                    assert_eq!(parsed.evaluate(&mut |_| Some(true)), Some(by_cel(&text, [true; 3])), "{text}")
                }
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 2000);
        assert!(Expression::parse(&"(".repeat(10_000), &MEMBERS).unwrap_err().contains("nested deeper"));
    }
}
