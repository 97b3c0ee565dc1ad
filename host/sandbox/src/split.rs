//! Takes the memory out of a snapshot, and leaves code that imports it.
//!
//! Snapshots of one module differ in their memory and seldom in anything else.
//! So all of its policies share one compilation, whatever their settings.

use wasm_encoder::reencode::{Reencode, ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{
    Component, ComponentAliasSection, ComponentImportSection, ComponentSectionId, ComponentTypeRef,
    CoreTypeSection, DataCountSection, DataSection, EntityType, ImportSection, InstanceSection,
    MemoryType, Module, ModuleArg, ModuleType, RawSection, SectionId,
};
use wasmparser::{BinaryReader, DataKind, FromReader, Instance, Operator, SectionLimited};
use wasmtime::{Result, bail, ensure};

use crate::state::{CHANGES, Contents, MEMORY, STATE, State};

pub(crate) struct Split {
    /// A component that imports the modules of the state.
    pub code: Vec<u8>,
    pub state: State,
}

/// Splits what wizer wrote, which has no modules but those at its top level,
/// each instantiated at most once. It fails for a shape that no toolchain makes.
pub(crate) fn split(snapshot: &[u8], original: &[u8]) -> Result<Split> {
    let parts = sections(snapshot)?;
    let (owner, module, contents) = first_memory(&parts)?;
    let original = first_memory(&sections(original)?).ok();
    let state = State::new(&contents, original.map(|(_, _, contents)| contents));
    let importer = importing_its_memory(module, contents.of_any_size())?;

    let mut code = importing(contents.of_any_size(), state.changes.is_some());
    let by = 1 + u32::from(state.changes.is_some());
    let (mut shift, mut modules) = (
        Shift {
            by,
            owner,
            is_used: false,
        },
        0,
    );
    for part in &parts {
        const CUSTOM: u8 = ComponentSectionId::CoreCustom as u8;
        const MODULE: u8 = ComponentSectionId::CoreModule as u8;
        const INSTANCE: u8 = ComponentSectionId::CoreInstance as u8;
        const TYPE: u8 = ComponentSectionId::CoreType as u8;
        const ALIAS: u8 = ComponentSectionId::Alias as u8;
        match part.id {
            CUSTOM => {}
            TYPE => bail!("it has core types of its own"),
            MODULE => {
                let data = if modules == owner {
                    &importer
                } else {
                    part.data
                };
                code.section(&RawSection { id: MODULE, data });
                modules += 1;
            }
            INSTANCE => {
                let mut instances = InstanceSection::new();
                shift.parse_instance_section(&mut instances, entries(part)?)?;
                code.section(&instances);
            }
            ALIAS => {
                let mut aliases = ComponentAliasSection::new();
                shift.parse_component_alias_section(&mut aliases, entries(part)?)?;
                code.section(&aliases);
            }
            _ => drop(code.section(part)),
        }
    }
    ensure!(shift.is_used, "its first memory is never instantiated");
    Ok(Split {
        code: code.finish(),
        state,
    })
}

/// The start of a component whose first core modules, and instances, are the state's.
fn importing(memory: MemoryType, has_changes: bool) -> Component {
    let (mut types, mut imports) = (CoreTypeSection::new(), ComponentImportSection::new());
    let (mut instances, memory) = (InstanceSection::new(), EntityType::Memory(memory));
    types.ty().module(ModuleType::new().export(MEMORY, memory));
    imports.import(STATE, ComponentTypeRef::Module(0));
    instances.instantiate::<_, &str>(0, []);
    if has_changes {
        types
            .ty()
            .module(ModuleType::new().import(STATE, MEMORY, memory));
        imports.import(CHANGES, ComponentTypeRef::Module(1));
        instances.instantiate(1, [(STATE, ModuleArg::Instance(0))]);
    }
    let mut component = Component::new();
    component
        .section(&types)
        .section(&imports)
        .section(&instances);
    component
}

/// Moves core modules and instances up past the state's, and gives the memory to its owner.
struct Shift {
    by: u32,
    owner: u32,
    is_used: bool,
}

impl Reencode for Shift {
    type Error = std::convert::Infallible;
}

impl ReencodeComponent for Shift {
    fn module_index(&mut self, index: u32) -> u32 {
        index + self.by
    }

    fn instance_index(&mut self, index: u32) -> u32 {
        index + self.by
    }

    fn parse_instance(
        &mut self,
        instances: &mut InstanceSection,
        instance: Instance<'_>,
    ) -> std::result::Result<(), wasm_encoder::reencode::Error> {
        match instance {
            Instance::Instantiate { module_index, args } if module_index == self.owner => {
                let args = args.iter().map(|arg| (arg.name, arg.index + self.by));
                let args = args.chain([(STATE, 0)]);
                let args: Vec<_> = args
                    .map(|(name, at)| (name, ModuleArg::Instance(at)))
                    .collect();
                instances.instantiate(module_index + self.by, args);
                self.is_used = true;
                Ok(())
            }
            _ => wasm_encoder::reencode::component_utils::parse_instance(self, instances, instance),
        }
    }
}

/// The first core module that defines a memory: its index, its bytes, and what the memory holds.
fn first_memory<'a>(component: &[RawSection<'a>]) -> Result<(u32, &'a [u8], Contents<'a>)> {
    let is_module = |part: &&RawSection<'_>| part.id == ComponentSectionId::CoreModule as u8;
    for (index, module) in (0..).zip(component.iter().filter(is_module)) {
        if let Some(contents) = contents(module.data)? {
            return Ok((index, module.data, contents));
        }
    }
    bail!("no memory")
}

/// None for a core module that defines no memory.
fn contents(module: &[u8]) -> Result<Option<Contents<'_>>> {
    let parts = sections(module)?;
    let Some(memories) = parts.iter().find(|part| part.id == SectionId::Memory as u8) else {
        return Ok(None);
    };
    let memories = entries(memories)?
        .into_iter()
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let [memory] = memories[..] else {
        bail!("it has {} memories", memories.len());
    };
    let mut segments = Vec::new();
    for segment in data_segments(&parts)? {
        if let DataKind::Active {
            memory_index,
            offset_expr,
        } = segment.kind
        {
            ensure!(memory_index == 0, "it also imports a memory");
            let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
                bail!("its data has no fixed address");
            };
            segments.push((value.cast_unsigned(), segment.data));
        }
    }
    let memory = RoundtripReencoder.memory_type(memory)?;
    Ok(Some(Contents { memory, segments }))
}

fn data_segments<'a>(module: &[RawSection<'a>]) -> Result<Vec<wasmparser::Data<'a>>> {
    match module.iter().find(|part| part.id == SectionId::Data as u8) {
        Some(data) => entries(data)?.into_iter().map(|it| Ok(it?)).collect(),
        None => Ok(Vec::new()),
    }
}

/// The core module, without its memory and what that starts with.
fn importing_its_memory(module: &[u8], memory: MemoryType) -> Result<Vec<u8>> {
    let parts = sections(module)?;
    let find = |id: SectionId| parts.iter().find(|part| part.id == id as u8);
    // The snapshot's segments come last, so those that stay keep their indexes.
    let mut kept = DataSection::new();
    for segment in data_segments(&parts)? {
        if matches!(segment.kind, DataKind::Passive) {
            RoundtripReencoder.parse_data(&mut kept, segment)?;
        }
    }
    let mut imports = ImportSection::new();
    if let Some(own) = find(SectionId::Import) {
        RoundtripReencoder.parse_import_section(&mut imports, entries(own)?)?;
    }
    imports.import(STATE, MEMORY, memory);
    let mut code = Module::new();
    if let Some(types) = find(SectionId::Type) {
        code.section(types);
    }
    code.section(&imports);
    for part in &parts {
        let is = |id: SectionId| part.id == id as u8;
        if is(SectionId::DataCount) {
            code.section(&DataCountSection { count: kept.len() });
        } else if is(SectionId::Data) {
            code.section(&kept);
        } else if !(is(SectionId::Type) || is(SectionId::Import) || is(SectionId::Memory)) {
            code.section(part);
        }
    }
    Ok(code.finish())
}

/// The sections of a component or core module, unparsed.
fn sections(bytes: &[u8]) -> Result<Vec<RawSection<'_>>> {
    let (mut reader, mut sections) = (BinaryReader::new(bytes, 0), Vec::new());
    reader.read_bytes(Module::HEADER.len())?;
    while !reader.eof() {
        let (id, length) = (reader.read_u8()?, reader.read_var_u32()?);
        let data = reader.read_bytes(length as usize)?;
        sections.push(RawSection { id, data });
    }
    Ok(sections)
}

fn entries<'a, T: FromReader<'a>>(section: &RawSection<'a>) -> Result<SectionLimited<'a, T>> {
    Ok(SectionLimited::new(BinaryReader::new(section.data, 0))?)
}
