//! Where a binary runs, as its own headers say.

use object::read::elf::{ElfFile64, ProgramHeader};
use object::read::macho::{LoadCommandVariant, MachOFile64};
use object::{Architecture, Object, ObjectKind, elf, macho};

/// The parts of glibc, and GCC's unwinder, which every manylinux system has.
const LINUX_LIBRARIES: [&str; 10] = [
    "ld-linux-aarch64.so.1",
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
];
const GLIBC_LOADERS: [&[u8]; 2] = [b"/lib64/ld-linux-x86-64.so.2", b"/lib/ld-linux-aarch64.so.1"];

/// Why a file cannot be packed, as the end of a sentence.
type Fault = Box<dyn std::error::Error>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum System {
    /// With the least N of the glibc 2.N that it needs, unless it is static.
    Linux {
        glibc: Option<u32>,
    },
    /// With the oldest version that it runs on.
    MacOs {
        minimum: (u16, u8, u8),
    },
    Windows,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Processor {
    X64,
    Arm64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub(super) system: System,
    pub(super) processor: Processor,
}

impl Target {
    pub(super) fn of(bytes: &[u8]) -> Result<Self, Fault> {
        const UNKNOWN: &str = "it is not a program for Linux, macOS or Windows on x86-64 or ARM64";
        let file = object::File::parse(bytes).map_err(|_| UNKNOWN)?;
        let processor = match file.architecture() {
            Architecture::X86_64 if file.is_little_endian() => Processor::X64,
            Architecture::Aarch64 if file.is_little_endian() => Processor::Arm64,
            _ => return Err(UNKNOWN.into()),
        };
        let system = match (&file, file.kind()) {
            (object::File::Elf64(elf), ObjectKind::Executable | ObjectKind::Dynamic) => linux(elf)?,
            (object::File::MachO64(mach), ObjectKind::Executable) => macos(mach)?,
            (object::File::Pe64(_), ObjectKind::Executable) => System::Windows,
            _ => return Err(UNKNOWN.into()),
        };
        for library in file.import_libraries()? {
            let name = String::from_utf8_lossy(library?.name());
            if !system.has_library(&name) {
                return Err(format!(
                    "it needs the library {name:?}, which its users may lack. Link that statically"
                )
                .into());
            }
        }
        Ok(Self { system, processor })
    }

    /// The system as Node names it, which MCPB follows.
    pub(super) fn os(self) -> &'static str {
        match self.system {
            System::Linux { .. } => "linux",
            System::MacOs { .. } => "darwin",
            System::Windows => "win32",
        }
    }

    /// The processor as Node names it.
    pub(super) fn cpu(self) -> &'static str {
        match self.processor {
            Processor::X64 => "x64",
            Processor::Arm64 => "arm64",
        }
    }

    /// Such as `linux-x64`.
    pub(super) fn name(self) -> String {
        format!("{}-{}", self.os(), self.cpu())
    }

    pub(super) fn file_name(self, command: &str) -> String {
        format!("{command}{}", if self.system == System::Windows { ".exe" } else { "" })
    }
}

impl System {
    fn has_library(self, name: &str) -> bool {
        match self {
            Self::Linux { glibc } => glibc.is_some() && LINUX_LIBRARIES.contains(&name),
            Self::MacOs { .. } => name.starts_with("/usr/lib/") || name.starts_with("/System/"),
            // Windows has too many to list. This tells those of MinGW and of most C projects.
            Self::Windows => !name.to_ascii_lowercase().starts_with("lib"),
        }
    }
}

fn linux(file: &ElfFile64<'_>) -> Result<System, Fault> {
    let (endian, data) = (file.endian(), file.data());
    if ![elf::ELFOSABI_SYSV, elf::ELFOSABI_GNU].contains(&file.elf_header().e_ident.os_abi) {
        return Err("it is for another system than Linux".into());
    }
    let mut headers = file.elf_program_headers().iter();
    let loader = headers.find_map(|header| header.interpreter(endian, data).transpose());
    let Some(loader) = loader.transpose()? else { return Ok(System::Linux { glibc: None }) };
    if !GLIBC_LOADERS.contains(&loader) {
        let loader = String::from_utf8_lossy(loader);
        return Err(format!(
            "it needs the loader {loader:?}, which its users may lack. Link it statically, or \
             for an ordinary glibc"
        )
        .into());
    }

    let sections = file.elf_section_table();
    let mut glibc = None;
    if let Some((mut libraries, link)) = sections.gnu_verneed(endian, data)? {
        let strings = sections.strings(endian, data, link)?;
        while let Some((_, mut versions)) = libraries.next()? {
            while let Some(version) = versions.next()? {
                let name = String::from_utf8_lossy(version.name(endian, strings)?);
                glibc = glibc.max(glibc_release(&name)?);
            }
        }
    }
    Ok(System::Linux { glibc: Some(glibc.ok_or("it does not say which glibc it needs")?) })
}

/// The N of the first glibc 2.N that has this symbol version, if it is one of glibc's.
fn glibc_release(version: &str) -> Result<Option<u32>, Fault> {
    match version.strip_prefix("GLIBC_") {
        None => Ok(None),
        Some("ABI_DT_RELR") => Ok(Some(36)),
        Some(number) => {
            let minor = number.strip_prefix("2.").and_then(|it| it.split('.').next()?.parse().ok());
            let unknown = || format!("it needs {version:?}, which is of no known glibc");
            Ok(Some(minor.ok_or_else(unknown)?))
        }
    }
}

fn macos(file: &MachOFile64<'_>) -> Result<System, Fault> {
    let endian = file.endian();
    let mut commands = file.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        let version = match command.variant()? {
            LoadCommandVariant::BuildVersion(build, ..)
                if build.platform.get(endian) == macho::PLATFORM_MACOS =>
            {
                build.minos.get(endian)
            }
            LoadCommandVariant::VersionMin(least)
                if command.cmd() == macho::LC_VERSION_MIN_MACOSX =>
            {
                least.version.get(endian)
            }
            _ => continue,
        };
        return Ok(System::MacOs { minimum: (version.major(), version.minor(), version.update()) });
    }
    Err("it names no version of macOS that it runs on".into())
}
