//! Takes the memory out of a snapshot, and leaves code that imports it.
//!
//! Snapshots of one module differ in their memory and seldom in anything else.
//! So all of its policies share one compilation, whatever their settings.

use wasm_encoder::reencode::{Reencode, ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{
    Component, ComponentAliasSection, ComponentImportSection, ComponentSectionId, ComponentTypeRef,
    CoreTypeSection, DataCountSection, DataSection, EntityType, ExportKind, ExportSection,
    ImportSection, InstanceSection, MemorySection, MemoryType, Module, ModuleArg, ModuleType,
    RawSection, SectionId,
};
use wasmparser::{BinaryReader, DataKind, FromReader, Instance, SectionLimited};
use wasmtime::{Result, bail, ensure, format_err};

/// The name under which the code imports the module that holds its memory.
pub(crate) const STATE: &str = "usher-state";
const MEMORY: &str = "memory";

pub(crate) struct Split {
    /// A component that imports [`STATE`].
    pub code: Vec<u8>,
    /// A core module with nothing but the memory.
    pub state: Vec<u8>,
}

/// Splits what wizer wrote, which has no modules but those at its top level,
/// each instantiated at most once. It fails for a shape that no toolchain makes.
pub(crate) fn split(snapshot: &[u8]) -> Result<Split> {
    let parts = sections(snapshot)?;
    let mut modules = (parts.iter()).filter(|part| part.id == ComponentSectionId::CoreModule as u8);
    let mut owner = 0;
    let taken = loop {
        let module = modules.next().ok_or_else(|| format_err!("no memory"))?;
        match take_memory(module.data)? {
            Some(taken) => break taken,
            None => owner += 1,
        }
    };

    let mut code = importing(taken.memory);
    let is_used = false;
    let (mut shift, mut modules) = (Shift { owner, is_used }, 0);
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
                    &taken.code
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
        state: taken.state,
    })
}

/// The start of a component whose first core module, and instance, is the state.
fn importing(memory: MemoryType) -> Component {
    let (mut module, mut types) = (ModuleType::new(), CoreTypeSection::new());
    types
        .ty()
        .module(module.export(MEMORY, EntityType::Memory(memory)));
    let mut component = Component::new();
    component
        .section(&types)
        .section(ComponentImportSection::new().import(STATE, ComponentTypeRef::Module(0)))
        .section(InstanceSection::new().instantiate::<_, &str>(0, []));
    component
}

/// Moves core modules and instances up by one, and gives the memory to its owner.
struct Shift {
    owner: u32,
    is_used: bool,
}

impl Reencode for Shift {
    type Error = std::convert::Infallible;
}

impl ReencodeComponent for Shift {
    fn module_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn instance_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn parse_instance(
        &mut self,
        instances: &mut InstanceSection,
        instance: Instance<'_>,
    ) -> std::result::Result<(), wasm_encoder::reencode::Error> {
        match instance {
            Instance::Instantiate { module_index, args } if module_index == self.owner => {
                let args = args.iter().map(|arg| (arg.name, arg.index + 1));
                let args = args.chain([(STATE, 0)]);
                let args: Vec<_> = args
                    .map(|(name, at)| (name, ModuleArg::Instance(at)))
                    .collect();
                instances.instantiate(module_index + 1, args);
                self.is_used = true;
                Ok(())
            }
            _ => wasm_encoder::reencode::component_utils::parse_instance(self, instances, instance),
        }
    }
}

struct Taken {
    code: Vec<u8>,
    state: Vec<u8>,
    /// What the code imports. Its size is left open, since settings change that.
    memory: MemoryType,
}

/// None for a core module that defines no memory.
fn take_memory(module: &[u8]) -> Result<Option<Taken>> {
    let parts = sections(module)?;
    let find = |id: SectionId| parts.iter().find(|part| part.id == id as u8);
    let Some(memories) = find(SectionId::Memory) else {
        return Ok(None);
    };
    let memories = entries(memories)?
        .into_iter()
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let [defined] = memories[..] else {
        bail!("it has {} memories", memories.len());
    };
    let defined = RoundtripReencoder.memory_type(defined)?;
    let memory = MemoryType {
        minimum: 0,
        ..defined
    };

    // The snapshot's segments come last, so those that stay keep their indexes.
    let (mut moved, mut kept) = (DataSection::new(), DataSection::new());
    for segment in find(SectionId::Data)
        .map(entries::<wasmparser::Data>)
        .transpose()?
        .into_iter()
        .flatten()
    {
        let segment = segment?;
        let section = match segment.kind {
            DataKind::Passive => &mut kept,
            DataKind::Active { memory_index, .. } => {
                ensure!(memory_index == 0, "it also imports a memory");
                &mut moved
            }
        };
        RoundtripReencoder.parse_data(section, segment)?;
    }
    let mut state = Module::new();
    state
        .section(MemorySection::new().memory(defined))
        .section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0))
        .section(&moved);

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
    Ok(Some(Taken {
        code: code.finish(),
        state: state.finish(),
        memory,
    }))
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
