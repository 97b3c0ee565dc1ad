//! `usher check --write`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::Value;
use usher_testkit::{Output, Scratch, corpus};

use crate::support::usher;

const BARE: &str = "\
# The nightly report.
kind: Job
apiVersion: 'batch/v1'
metadata:
  name: report   # keep short
spec:
  template:
    spec:
      containers:
        - name: app
          image: \"report:1\"
          ports: [{containerPort: 80}]

# The end.
";

const FILLED: &str = "\
# The nightly report.
kind: Job
apiVersion: 'batch/v1'
metadata:
  name: report   # keep short
  labels:
    run: report
spec:
  template:
    spec:
      containers:
        - name: app
          image: \"report:1\"
          ports: [{containerPort: 80, name: tcp80}]
      restartPolicy: OnFailure

# The end.
";

fn write(path: &Path) -> Output {
    usher()
        .command()
        .args(["check", "--write", "-o", "json"])
        .arg(path)
        .run()
}

#[test]
fn only_the_defaults_are_added_in_the_files_own_encoding() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    let folder = Scratch::new();
    for (index, encode) in encodings.iter().enumerate() {
        folder.write(&format!("{index}.yaml"), encode(BARE));
    }
    for _ in 0..2 {
        write(folder.path()).success();
        for (index, encode) in encodings.iter().enumerate() {
            let bytes = fs::read(folder.path().join(format!("{index}.yaml"))).unwrap();
            assert!(
                bytes == encode(FILLED),
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
    }
}

#[test]
fn links_and_modes_are_kept() {
    let folder = Scratch::new();
    let (file, link) = (
        folder.write("job.yaml", BARE),
        folder.path().join("link.yaml"),
    );
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    write(&link).success();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), FILLED);
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_left_and_the_others_are_written() {
    let shared_port = "[&port {containerPort: 80}]\n        - {name: b, image: b, ports: [*port]}";
    let folder = Scratch::new();
    let refused = [
        (
            "alias.yaml",
            BARE.replace("[{containerPort: 80}]", shared_port),
            "an anchor or a merge key",
        ),
        (
            "broken.yaml",
            format!("{BARE}---\n[\n"),
            "it cannot be read",
        ),
        ("locked.yaml", BARE.to_owned(), "it is read-only"),
    ];
    for (name, text, _) in &refused {
        folder.write(name, text);
    }
    fs::set_permissions(
        folder.path().join("locked.yaml"),
        fs::Permissions::from_mode(0o444),
    )
    .unwrap();
    let good = folder.write("good.yaml", BARE);

    let report = write(folder.path()).expect_code(2).json();
    for (name, text, cause) in refused {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
        let says_why = |note: &Value| {
            [name, "left untouched", cause]
                .iter()
                .all(|part| note.to_string().contains(part))
        };
        assert!(
            report["notes"].as_array().unwrap().iter().any(says_why),
            "{}",
            report["notes"]
        );
    }
    assert_eq!(fs::read_to_string(good).unwrap(), FILLED);
}

#[test]
fn standard_input_cannot_be_written() {
    let output = usher()
        .command()
        .args(["check", "--write", "-"])
        .stdin(BARE)
        .run();
    output.expect_code(2).failure("--write needs files");
}

#[test]
fn the_corpus_is_written_with_every_comment_and_nothing_left_to_default() {
    let Some(corpus) = corpus() else { return };
    let folder = Scratch::new();
    let mut originals = Vec::new();
    for set in ["kubernetes-examples", "online-boutique"] {
        for entry in fs::read_dir(corpus.join("manifests").join(set))
            .unwrap()
            .flatten()
        {
            let text = fs::read_to_string(entry.path()).unwrap();
            originals.push((
                folder.write(&entry.file_name().to_string_lossy(), &text),
                text,
            ));
        }
    }
    let results = |report: &Value, key: &str| -> Vec<Value> {
        report["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result[key].clone())
            .collect()
    };
    let (first, second) = (write(folder.path()).json(), write(folder.path()).json());
    assert!(
        !first["notes"].to_string().contains("left untouched"),
        "{}",
        first["notes"]
    );
    let changed = |report| {
        results(report, "patch")
            .iter()
            .filter(|patch| patch[0].is_object())
            .count()
    };
    assert!(changed(&first) > 50);
    assert_eq!(changed(&second), 0);
    assert_eq!(results(&second, "object"), results(&first, "object"));

    let comments = |text: &str| -> Vec<String> {
        text.lines()
            .filter_map(|line| Some(line.split_once('#')?.1.to_owned()))
            .collect()
    };
    for (path, original) in originals {
        assert_eq!(
            comments(&fs::read_to_string(&path).unwrap()),
            comments(&original),
            "{path:?}"
        );
    }
}

#[test]
fn a_key_goes_after_the_blank_lines_that_a_block_scalar_keeps() {
    let start = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a, labels: {app: a}}\nspec:\n  template:\n    spec:\n      containers:\n      - name: a\n        image: a\n        args:\n";
    for scalar in [
        "- |+\n          a\n\n",
        "- >+  # kept\n          a\n\n\n",
        "- |\n          a\n            \n",
        "- |-\n          a\n\n",
    ] {
        for line_end in ["\n", "\r\n"] {
            let (files, text) = (
                Scratch::new(),
                format!("{start}        {scalar}  backoffLimit: 2\n").replace('\n', line_end),
            );
            let file = files.write("job.yaml", &text);
            usher()
                .command()
                .args(["check", "--write", "-n", "a"])
                .arg(&file)
                .run()
                .success();
            let [old, new] = [text, std::fs::read_to_string(file).unwrap()].map(|it| {
                usher_manifest::read_value(&it).unwrap()["spec"]["template"]["spec"].take()
            });
            assert_eq!(
                (&new["containers"], &new["restartPolicy"]),
                (&old["containers"], &"OnFailure".into()),
                "{scalar:?}"
            );
        }
    }
}
