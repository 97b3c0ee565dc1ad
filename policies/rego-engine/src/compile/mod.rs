//! From modules to a program.

mod body;
mod names;
mod term;

use self::body::Lowering;
use crate::Error;
use crate::program::{Definition, Expr, Group, Kind, Program};
use crate::syntax::{self, Fault, Module, Rule, Version};

/// The path of a rule below `data`, as far as it is written out.
fn written_path(module: &Module, rule: &Rule) -> Vec<String> {
    let keys = rule
        .keys
        .iter()
        .map_while(|it| it.as_str().map(str::to_owned));
    (module
        .package
        .iter()
        .chain([&rule.name])
        .cloned()
        .chain(keys))
    .collect()
}

/// Compiles modules, to evaluate the rule of this name in the first.
pub fn compile(sources: &[&str], version: Version, entry: &str) -> Result<Program, Error> {
    let at = |module| {
        move |(line, cause): Fault| Error {
            module,
            line,
            cause,
        }
    };
    let parse = |(index, source): (usize, &&str)| syntax::parse(source, version).map_err(at(index));
    let modules: Vec<Module> = sources
        .iter()
        .enumerate()
        .map(parse)
        .collect::<Result<_, _>>()?;
    let rules = modules.iter().enumerate().flat_map(|(index, module)| {
        module
            .rules
            .iter()
            .map(move |rule| (written_path(module, rule), index, rule))
    });
    let mut rules = Vec::from_iter(rules);
    // A rule below another's path comes straight after it, and joins its group.
    rules.sort_by(|one, other| one.0.cmp(&other.0));

    let (mut groups, mut members) = (Vec::<Group>::new(), Vec::new());
    for (path, index, rule) in rules {
        let group = groups.last().filter(|it| path.starts_with(&it.path));
        let depth = group.map_or(path.len(), |it| it.path.len());
        let fixed_keys = depth.saturating_sub(modules[index].package.len() + 1);
        let kind = match &rule.parameters {
            Some(parameters) => Kind::Function(parameters.len()),
            None if rule.keys.len() > fixed_keys => Kind::Object,
            None if rule.is_member => Kind::Set,
            None => Kind::Value,
        };
        let is_odd = depth <= modules[index].package.len()
            || rule.parameters.is_some() && rule.keys.len() > fixed_keys;
        if is_odd
            || group.is_some_and(|it| it.kind != kind)
            || rule.is_default && kind == Kind::Object
        {
            return Err(at(index)((
                rule.line,
                format!(
                    "`{}` conflicts with another rule or package of that name",
                    rule.name
                ),
            )));
        }
        if group.is_none() {
            groups.push(Group {
                path,
                kind,
                definitions: Vec::new(),
                default: None,
                has_one_value: false,
            });
        }
        members.push((groups.len() - 1, index, rule, fixed_keys));
    }

    let (mut uses, mut reads_clock, mut uses_inventory) =
        (vec![Vec::new(); groups.len()], false, false);
    let mut lists_namespaces = false;
    for &(group, index, rule, fixed_keys) in &members {
        let mut branches = Vec::new();
        for (value, body) in &rule.branches {
            let head = [&rule.keys[fixed_keys..], std::slice::from_ref(value)].concat();
            let resolved = names::resolve(&modules[index], &modules, rule, head, body.clone())
                .map_err(at(index))?;
            let mut lowering = Lowering::new(&groups, resolved.names);
            branches.push(
                lowering
                    .branch(
                        rule.line,
                        &resolved.parameters,
                        &resolved.head,
                        &resolved.body,
                    )
                    .map_err(at(index))?,
            );
            reads_clock |= lowering.reads_clock;
            uses_inventory |= lowering.uses_inventory;
            lists_namespaces |= lowering.lists_namespaces;
            uses[group].extend(lowering.uses);
        }
        match (rule.is_default, &mut groups[group]) {
            (false, group) => group.definitions.push(Definition {
                is_member: rule.is_member,
                branches,
            }),
            (
                true,
                Group {
                    default: default @ None,
                    ..
                },
            ) => *default = branches.pop(),
            (true, _) => {
                return Err(at(index)((
                    rule.line,
                    format!("`{}` has two defaults", rule.name),
                )));
            }
        }
    }
    if let Some((_, index, rule, _)) = members.iter().find(|it| is_recursive(it.0, &uses)) {
        return Err(at(*index)((
            rule.line,
            format!("`{}` refers to itself, which Rego forbids", rule.name),
        )));
    }
    groups
        .iter_mut()
        .for_each(|it| it.has_one_value = has_one_value(it));

    let path = [&modules[0].package[..], &[entry.to_owned()]].concat();
    let found = groups
        .iter()
        .position(|it| it.path == path && !matches!(it.kind, Kind::Function(_)));
    let entry = found.ok_or_else(|| at(0)((1, format!("it has no rule `{entry}`"))))?;
    Ok(Program {
        groups,
        entry,
        reads_clock,
        uses_inventory,
        lists_namespaces,
    })
}

fn is_recursive(group: usize, uses: &[Vec<usize>]) -> bool {
    let (mut is_reached, mut waiting) = (vec![false; uses.len()], uses[group].clone());
    while let Some(next) = waiting.pop() {
        if !std::mem::replace(&mut is_reached[next], true) {
            waiting.extend(&uses[next]);
        }
    }
    is_reached[group]
}

fn has_one_value(group: &Group) -> bool {
    let branches = group.definitions.iter().flat_map(|it| &it.branches);
    let mut values = branches.map(|it| match &it.head[..] {
        [Expr::Constant(value)] => Some(value),
        _ => None,
    });
    let first = values.next().flatten();
    first.is_some() && values.all(|it| it == first)
}
