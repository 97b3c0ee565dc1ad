//! The names of time zones. Each API server has a database of its own, and
//! places are added to it, so only the area is checked and not the place.

const AREAS: &str = "Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada Chile \
    Etc Europe Indian Mexico Pacific US posix right";

const WITHOUT_AREA: &str = "CET CST6CDT Cuba EET EST EST5EDT Egypt Eire Factory GB GB-Eire GMT \
    GMT+0 GMT-0 GMT0 Greenwich HST Hongkong Iceland Iran Israel Jamaica Japan Kwajalein Libya MET \
    MST MST7MDT NZ NZ-CHAT Navajo PRC PST8PDT Poland Portugal ROC ROK Singapore Turkey UCT UTC \
    Universal W-SU WET Zulu localtime posixrules";

pub fn is_plausible(name: &str) -> bool {
    let (known, first) = match name.split_once('/') {
        Some((area, _)) => (AREAS, area),
        None => (WITHOUT_AREA, name),
    };
    known.split(' ').any(|word| word == first) && name.split('/').skip(1).all(is_place)
}

fn is_place(text: &str) -> bool {
    text.len() <= 14
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"-_+".contains(&byte))
}
