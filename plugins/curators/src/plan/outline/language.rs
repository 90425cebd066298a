//! Which markers a goal calls for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    English,
    Chinese,
}

impl Language {
    /// Chinese for a goal that is mainly Han text, and English for any other.
    pub(crate) fn of(goal: &str) -> Self {
        // Japanese can be nearly all Han, so a single kana has to decide.
        if goal.chars().any(is_kana_or_hangul) {
            return Self::English;
        }
        let han = goal.chars().filter(|&c| is_han(c)).count();
        // Words, because one product name has more letters than a Chinese sentence.
        let words = goal
            .split(|c: char| is_han(c) || !c.is_alphabetic())
            .filter(|word| !word.is_empty())
            .count();
        // In a close case, the script that opens the goal is likely quoting the other.
        let opens_in_han = goal.chars().find(|c| c.is_alphabetic()).is_some_and(is_han);
        if han > 2 * words || opens_in_han && han >= words {
            Self::Chinese
        } else {
            Self::English
        }
    }

    pub(super) fn pick<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn is_kana_or_hangul(c: char) -> bool {
    let kana = matches!(c, '\u{3041}'..='\u{30fa}' | '\u{ff66}'..='\u{ff9d}');
    kana || matches!(c, '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7a3}')
}

#[cfg(test)]
mod tests {
    use super::Language;

    #[test]
    fn a_goal_mainly_in_han_is_chinese() {
        for goal in [
            "开一家茶馆",
            "舉辦讀書會",
            "用 Kubernetes 部署 PostgreSQL",
            "Kubernetes 迁移计划",
        ] {
            assert_eq!(Language::of(goal), Language::Chinese, "{goal}");
        }
    }

    #[test]
    fn any_other_goal_is_english() {
        for goal in [
            "",
            "2030",
            "Open a tea house",
            "Visit 北京",
            "Plan a trip to 北京故宫博物院",
            "龙井 tasting for the whole office",
            "東京本社移転計画の策定",
            "大韓民國 여행",
            "Открыть чайную",
        ] {
            assert_eq!(Language::of(goal), Language::English, "{goal}");
        }
    }
}
