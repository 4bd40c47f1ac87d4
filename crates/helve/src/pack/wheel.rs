//! PyPI: a wheel for each platform, whose one script is the binary.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use helve_core::ToolResult;
use sha2::{Digest, Sha256};

use super::binary::Binary;
use super::file::{File, refusal};
use super::package::Package;
use super::target::{Processor, System, Target};

/// Rust's own least glibc 2.N, and the first for which ARM64 has a tag.
const OLDEST_GLIBC: u32 = 17;

pub(crate) fn files(package: &Package, binaries: &[Binary]) -> ToolResult<Vec<File<'static>>> {
    binaries.iter().map(|binary| wheel(package, binary)).collect()
}

fn wheel(package: &Package, Binary { target, bytes }: &Binary) -> ToolResult<File<'static>> {
    let version = version(package)?;
    let words = package.name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    let stem = format!("{}-{version}", words.collect::<Vec<_>>().join("_"));
    let info = format!("{stem}.dist-info/");
    let tags = tags(*target);

    let mut wheel = "Wheel-Version: 1.0\nGenerator: helve\nRoot-Is-Purelib: false\n".to_owned();
    wheel.extend(tags.iter().map(|tag| format!("Tag: py3-none-{tag}\n")));
    let mut files = vec![
        File::executable(format!("{stem}.data/scripts/{}", target.file_name(&package.name)), bytes),
        File::new(format!("{info}METADATA"), metadata(package, &version).into_bytes()),
        File::new(format!("{info}WHEEL"), wheel.into_bytes()),
    ];
    files.extend(package.licenses(&info));

    let row = |file: &File<'_>| {
        let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(&file.bytes));
        format!("{},sha256={hash},{}\n", file.path, file.bytes.len())
    };
    let record: String = files.iter().map(row).chain([format!("{info}RECORD,,\n")]).collect();
    files.push(File::new(format!("{info}RECORD"), record.into_bytes()));
    File::zip(format!("{stem}-py3-none-{}.whl", tags.join(".")), &files)
}

/// The version as PEP 440 writes it.
pub(super) fn version(package: &Package) -> ToolResult<String> {
    let version = &package.version;
    let release = format!("{}.{}.{}", version.major, version.minor, version.patch);
    if version.pre.is_empty() {
        return Ok(release);
    }
    let stages = [("alpha", "a"), ("beta", "b"), ("rc", "rc"), ("dev", ".dev")];
    let written = stages.into_iter().find_map(|(word, short)| {
        let number: u64 = match version.pre.strip_prefix(word)? {
            "" => 0,
            rest => rest.strip_prefix('.').unwrap_or(rest).parse().ok()?,
        };
        Some(format!("{release}{short}{number}"))
    });
    written.ok_or_else(|| {
        refusal(format!(
            "PyPI has no form for the version {version}. Give --package-version one that ends in \
             -alpha.N, -beta.N, -rc.N or -dev.N."
        ))
    })
}

fn tags(Target { system, processor }: Target) -> Vec<String> {
    let either = |x64, arm64| if processor == Processor::X64 { x64 } else { arm64 };
    match system {
        System::Linux { glibc } => {
            let processor = either("x86_64", "aarch64");
            let least = glibc.unwrap_or_default().max(OLDEST_GLIBC);
            let musl = glibc.is_none().then(|| format!("musllinux_1_1_{processor}"));
            [format!("manylinux_2_{least}_{processor}")].into_iter().chain(musl).collect()
        }
        System::MacOs { minimum: (major, minor, patch) } => {
            // Installers know 10.N up to 10.16, and then whole versions, so a part rounds up.
            let (major, minor) = match (u32::from(major), u32::from(minor)) {
                (..=10, minor @ ..16) if processor == Processor::X64 => {
                    (10, minor + u32::from(patch > 0))
                }
                (..=10, _) => (11, 0),
                (major, minor) => (major + u32::from(minor > 0 || patch > 0), 0),
            };
            vec![format!("macosx_{major}_{minor}_{}", either("x86_64", "arm64"))]
        }
        System::Windows => vec![format!("win_{}", either("amd64", "arm64"))],
    }
}

fn metadata(package: &Package, version: &str) -> String {
    let fields = [
        ("Metadata-Version", Some("2.1")),
        ("Name", Some(package.name.as_str())),
        ("Version", Some(version)),
        ("Summary", Some(package.description.as_str())),
        ("Author", package.author.as_deref()),
        ("License", package.license.as_deref()),
        ("Home-page", package.homepage.as_deref()),
        ("Description-Content-Type", Some("text/markdown")),
    ];
    let lines = fields.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", value?)));
    lines.chain(["\n".to_owned(), package.readme()]).collect()
}
