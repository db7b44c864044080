//! The CSV that Chrome, Firefox, Bitwarden and 1Password export, also after a spreadsheet has saved it again.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use csv::StringRecord;
use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vault::credential::parse_domain;
use crate::vault::edit::MOST_CREDENTIALS;
use crate::vault::{Credential, CredentialEdit, Error, Owner, Result, Vault, invalid};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// A spreadsheet may have a title above the header.
const HEADER_WITHIN_ROWS: usize = 20;
/// Added as a last row. A quote that is never closed swallows it.
const END: &str = "\0";
const SPREADSHEET_ERRORS: [&str; 7] = ["#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#N/A", "#ERROR!"];
const LONGEST_LABEL_PART: usize = 80;
const MOST_NOTES: usize = 50;

pub struct CsvFile {
    pub bytes: Vec<u8>,
    /// Such as windows-1252. A byte order mark goes before it, and the default is UTF-8.
    pub encoding: Option<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    pub added: usize,
    /// Those that the profile already had, for the same domain and username.
    pub updated: usize,
    /// Rows without a password, such as secure notes.
    pub skipped: usize,
    pub notes: Vec<String>,
}

struct Columns {
    name: Option<usize>,
    url: Option<usize>,
    username: usize,
    password: usize,
    totp: Option<usize>,
    count: usize,
    /// Each delimiter has a space after it, which is no part of the password.
    is_padded: bool,
}

impl Columns {
    fn in_header(row: &StringRecord) -> Option<Self> {
        let headings: Vec<_> =
            row.iter().map(|cell| cell.to_lowercase().replace(|one: char| !one.is_alphanumeric(), "")).collect();
        let find = |names: &[&str]| names.iter().find_map(|name| headings.iter().position(|heading| heading == name));
        Some(Self {
            name: find(&["name", "title", "label"]),
            url: find(&["url", "loginuri", "website", "urls", "domain"]),
            username: find(&["username", "loginusername"])?,
            password: find(&["password", "loginpassword"])?,
            totp: find(&["otpauth", "logintotp", "totp", "totpsecret", "onetimepassword"]),
            count: headings.len(),
            is_padded: row.iter().skip(1).all(|cell| cell.starts_with(' ')),
        })
    }
}

fn fault<T>(line: usize, problem: impl Display) -> Result<T> {
    invalid(format!("Line {line}: {problem}. Nothing was imported."))
}

/// Each row with its first line.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.into_records().flatten().map(|row| {
        // The position is that of any empty lines before the row.
        let (line, byte) = row.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        (line + text[byte..].bytes().take_while(|byte| *byte == b'\n').count(), row)
    })
}

/// What a spreadsheet leaves of a long number, or of text that it took for a formula.
fn is_mangled(cell: &str) -> bool {
    let is_rounded = cell.split_once("E+").is_some_and(|(digits, power)| {
        matches!(digits.as_bytes(), [b'1'..=b'9'] | [b'1'..=b'9', b'.' | b',', ..])
            && digits.bytes().skip(2).all(|byte| byte.is_ascii_digit())
            && power.len() == 2
            && power.parse::<u8>().is_ok()
    });
    is_rounded || SPREADSHEET_ERRORS.contains(&cell)
}

/// Bitwarden lists several. A site's `www.` is dropped, so that its other subdomains count too.
fn domain_of(urls: &str) -> Option<String> {
    let domain = urls.split([',', '\n']).find_map(|url| parse_domain(url).ok())?;
    Some(domain.strip_prefix("www.").and_then(|bare| parse_domain(bare).ok()).unwrap_or(domain))
}

fn label_part(text: &str) -> String {
    text.split(char::is_control).collect::<Vec<_>>().join(" ").trim().chars().take(LONGEST_LABEL_PART).collect()
}

impl CsvFile {
    fn text(&self) -> Result<String> {
        let Some(encoding) = self.encoding.as_ref().map_or(Some(UTF_8), |label| Encoding::for_label(label.as_bytes()))
        else {
            return invalid("`encoding` must name one, such as windows-1252.");
        };
        let (text, encoding, is_malformed) = encoding.decode(&self.bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        match text
            .lines()
            .position(|line| line.contains('\0') || is_malformed && line.contains(char::REPLACEMENT_CHARACTER))
        {
            Some(at) => fault(
                at + 1,
                format_args!(
                    "it is not {} text. Save the file as \"CSV UTF-8\", or name its encoding, such as windows-1252",
                    encoding.name()
                ),
            ),
            None => Ok(text),
        }
    }

    fn read(&self) -> Result<(Vec<Credential>, Imported)> {
        let text = format!("{}\n{END}", self.text()?);
        let header = DELIMITERS.into_iter().find_map(|delimiter| {
            let mut start = rows(&text, delimiter).take(HEADER_WITHIN_ROWS).enumerate();
            start.find_map(|(at, (_, row))| Some((delimiter, at, Columns::in_header(&row)?)))
        });
        let Some((delimiter, header_at, columns)) = header else {
            return fault(
                1,
                "expected a header with the columns username and password, as password managers export it",
            );
        };
        let mut rows: Vec<_> = rows(&text, delimiter).skip(header_at).collect();
        if let Some((line, _)) = rows.pop().filter(|(_, last)| last.as_slice() != END) {
            return fault(line, "a quote is opened and never closed");
        }
        rows.retain(|(_, row)| !row.as_slice().trim().is_empty() && Columns::in_header(row).is_none());
        let (mut credentials, mut report) = (Vec::new(), Imported::default());
        for (line, row) in rows {
            let has_extra = row.iter().skip(columns.count).any(|cell| !cell.trim().is_empty());
            if has_extra || row.len() <= columns.username.max(columns.password) {
                return fault(line, format_args!("it has {} cells, and the header {}", row.len(), columns.count));
            }
            let cell = |column: Option<usize>| column.and_then(|column| row.get(column)).unwrap_or_default();
            let (username, password, url) =
                (row[columns.username].trim(), &row[columns.password], cell(columns.url).trim());
            let password =
                password.strip_prefix(' ').filter(|_| columns.is_padded && columns.password > 0).unwrap_or(password);
            if columns.is_padded && row.iter().any(|cell| cell.starts_with(" \"")) {
                return fault(
                    line,
                    "a space stands between a delimiter and a quote. Remove the spaces after the delimiters",
                );
            }
            if let Some((field, _)) =
                [("username", username), ("password", password)].iter().find(|(_, cell)| is_mangled(cell))
            {
                return fault(
                    line,
                    format_args!(
                        "a spreadsheet has turned the {field} into a rounded number or an error. Export the file again"
                    ),
                );
            }
            let totp = Some(cell(columns.totp).trim()).filter(|totp| !totp.is_empty() && !totp.starts_with("steam://"));
            if password.is_empty() && totp.is_none() {
                report.skipped += 1;
                continue;
            }
            let domain = domain_of(url);
            if domain.is_none() && report.notes.len() < MOST_NOTES {
                report.notes.push(format!("Line {line} names no website, so a person must approve its first use."));
            }
            let names = [cell(columns.name), domain.as_deref().unwrap_or_default(), username, "login"];
            let edit = CredentialEdit {
                label: names.into_iter().map(label_part).find(|name| !name.is_empty()).unwrap_or_default(),
                previous_label: None,
                username: Some(username.into()),
                password: Some(password.into()),
                domain: Some(domain.clone()),
                totp_secret: Some(totp.map(String::from)),
            };
            credentials
                .push(edit.apply(None).or_else(|(field, problem)| fault(line, format_args!("the {field} {problem}")))?);
            if credentials.len() > MOST_CREDENTIALS {
                return fault(line, format_args!("a profile holds at most {MOST_CREDENTIALS} credentials"));
            }
        }
        Ok((credentials, report))
    }
}

/// Each row updates at most one credential, so two rows for one account both stay.
fn merge(known: &mut Vec<Credential>, rows: &[Credential], report: &mut Imported) {
    let account = |credential: &Credential| {
        let site = credential.domain.clone().ok_or_else(|| credential.label.split(" (").next().map(String::from));
        (site, credential.username.clone())
    };
    let mut labels: HashSet<_> = known.iter().map(|credential| credential.label.clone()).collect();
    let mut unmatched = HashMap::<_, Vec<_>>::new();
    known
        .iter()
        .enumerate()
        .rev()
        .for_each(|(at, credential)| unmatched.entry(account(credential)).or_default().push(at));
    for row in rows.iter().cloned() {
        if let Some(old) = unmatched.get_mut(&account(&row)).and_then(Vec::pop).map(|at| &mut known[at]) {
            old.totp_secret = row.totp_secret.or(old.totp_secret.take());
            if !row.password.is_empty() {
                old.password = row.password;
            }
            report.updated += 1;
            continue;
        }
        let with_user = (!row.username.is_empty()).then(|| format!("{} ({})", row.label, label_part(&row.username)));
        let numbered = (2..).map(|number| format!("{} ({number})", row.label));
        let label =
            [row.label.clone()].into_iter().chain(with_user).chain(numbered).find(|label| !labels.contains(label));
        let label = label.expect("some number is free");
        labels.insert(label.clone());
        known.push(Credential { label, ..row });
        report.added += 1;
    }
}

impl Vault {
    pub async fn import_credentials(&self, name: &str, file: &CsvFile) -> Result<Imported> {
        let (owner, (rows, report)) = (Owner::named(name), file.read()?);
        let merged = self.run(move |job| {
            job.change(&owner, |_, secrets| {
                let mut counts = Imported::default();
                merge(&mut secrets.credentials, &rows, &mut counts);
                if secrets.credentials.len() > MOST_CREDENTIALS {
                    return Err(Error::TooLarge(format!(
                        "A profile holds at most {MOST_CREDENTIALS} credentials. Nothing was imported."
                    )));
                }
                Ok(counts)
            })
        });
        let Imported { added, updated, .. } = merged.await?;
        Ok(Imported { added, updated, ..report })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<String>, String> {
        let (rows, mut report) =
            CsvFile { bytes: bytes.into(), encoding: None }.read().map_err(|error| error.to_string())?;
        let mut known = Vec::new();
        merge(&mut known, &rows, &mut report);
        let line = |one: Credential| {
            format!("{}|{}|{}|{}", one.label, one.domain.unwrap_or_default(), one.username, one.password)
        };
        Ok(known.into_iter().map(line).collect())
    }

    #[test]
    fn reads_each_manager_s_export() {
        for file in [
            "name,url,username,password,note\nshop.test,https://www.shop.test/in,ann,\" p,\"\"ä\",\"two\nlines\"\n",
            "\"url\",\"username\",\"password\",\"httpRealm\",\"guid\"\r\n\"https://shop.test\",\"ann\",\" p,\"\"ä\",,\"{1}\"",
            "folder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp\n\
             ,,note,Wifi,text,,0,,,,\n,1,login,shop.test,,,0,\"androidapp://a.b,https://shop.test\",ann,\" p,\"\"ä\",JBSWY3DPEHPK3PXP\n",
            "Title,Url,Username,Password,OTPAuth,Favorite,Archived,Tags,Notes\nshop.test,shop.test,ann,\" p,\"\"ä\",,false,false,,\n",
            "\u{feff}sep=;\r\nMy passwords;;;\r\n;;;\r\nName; URL ;User name;Password;;\r\nshop.test;shop.test;ann;\" p,\"\"ä\";;\r\n;;;\r\n",
            "url\tusername\tpassword\rshop.test\tann\t\" p,\"\"ä\"\r",
        ] {
            let utf_16: Vec<_> = format!("\u{feff}{}", file.trim_start_matches('\u{feff}'))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect();
            assert_eq!(read(file).unwrap(), ["shop.test|shop.test|ann| p,\"ä"], "{file}");
            assert_eq!(read(utf_16), read(file));
        }
    }

    #[test]
    fn a_space_after_every_delimiter_is_no_part_of_the_password() {
        assert_eq!(read("url, username, password\na.test, ann, one\n").unwrap(), ["a.test|a.test|ann|one"]);
        assert!(read("url, username, password\na.test, ann, \"one\"\n").unwrap_err().starts_with("Line 2"));
    }

    #[test]
    fn gives_each_row_its_own_label() {
        let rows = read("url,username,password\na.test,ann,1\na.test,bob,2\na.test,bob,3\n").unwrap();
        assert_eq!(rows, ["a.test|a.test|ann|1", "a.test (bob)|a.test|bob|2", "a.test (2)|a.test|bob|3"]);
    }

    #[test]
    fn a_fault_names_its_line_and_no_password() {
        for (row, words) in [
            (&b"a.test,ann,secret,note,more"[..], "5 cells"),
            (b"a.test,ann", "2 cells"),
            (b"a.test,ann,secret,\"note", "never closed"),
            (b"a.test,ann,1.23457E+11", "spreadsheet"),
            (b"a.test,ann,#NAME?", "spreadsheet"),
            (b"a.test,ann,secr\xe9t", "not UTF-8"),
        ] {
            let error = read(
                [b"url,username,password,note\r\nb.test,bob,1,\"a\r\nb\"\r\n\r\n", row, b"\r\nc.test,cy,3\r\n"]
                    .concat(),
            )
            .unwrap_err();
            assert!(error.starts_with("Line 5:") && error.contains(words) && !error.contains("secr"), "{error}");
        }
    }
}
