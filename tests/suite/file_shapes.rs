//! Files as people save them, read without a server.

use std::io::Cursor;

use serde_json::{Value, json};
use shortstop_link_files::{FileError, Options, Reader, Results, Row, Setting};

use crate::shell::sample;

fn read_with(file: impl AsRef<[u8]> + Send, answers: &[(Setting, &str)]) -> Result<Vec<Row>, FileError> {
    let mut options = Options::for_job("job");
    for (setting, answer) in answers {
        options.set(*setting, answer)?;
    }
    Reader::open(Cursor::new(file), &options)?.collect()
}

fn read(file: impl AsRef<[u8]> + Send) -> Vec<Row> {
    read_with(file, &[]).unwrap()
}

/// One field of each link, or `null` for a row that failed.
fn each(rows: &[Row], field: &str) -> Value {
    rows.iter().flat_map(|row| &row.links).map(|link| json!(link.as_ref().ok())[field].clone()).collect()
}

fn refusal(file: &str) -> String {
    read_with(file, &[]).expect_err(file).to_string()
}

fn asked(file: &str, answers: &[(Setting, &str)]) -> Setting {
    let Err(FileError::Ambiguous(question)) = read_with(file, answers) else { panic!("{file} was guessed") };
    question.setting
}

fn lines(rows: &[Row]) -> Vec<u64> {
    rows.iter().map(|row| row.line).collect()
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_links_and_keys() {
    let clean = "url,title,expires,clicks,name\n\"https://example.com/a,b;c\",Café,2099-01-31,1204,Ann\n";
    let utf16: Vec<_> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = json!(read(clean)[0].links);
    assert_eq!(json!(read(utf16)[0].links), expected);
    for file in [
        "Links\n\nURL ; Title;EXPIRES;Clicks;Name\r\n;;;;\r\n\"https://example.com/a,b;c\";Café;31.01.2099;1.204;Ann",
        "sep=|\nName|Long URL|Title|Expiry date|Hits||\rAnn|https://example.com/a,b;c|Café|1/31/99|1204.0||\r",
        "From https://example.org\nLanding page\tTitle\tExpires\tClicks\tName\n\
         https://example.com/a,b;c \tCafé\tJan 31, 2099\t1,204\tAnn\n",
        r#"{"links": [{"long_url": "https://example.com/a,b;c", "title": "Café", "expires_at": "2099-01-31",
            "clicks": 1204, "name": "Ann"}]}"#,
    ] {
        let rows = read(file);
        assert_eq!((rows.len(), json!(rows[0].links)), (1, expected.clone()), "{file}");
    }
}

#[test]
fn a_list_of_urls_keeps_their_commas() {
    let urls = json!(["https://example.com/@1,2;3", "example.com/b"]);
    for start in ["", "URL\n", "Links\nURL\n", "# for Monday\n\n", "```\n"] {
        let rows = read(format!("{start}https://example.com/@1,2;3\r\nexample.com/b"));
        assert_eq!(each(&rows, "url"), urls, "{start}");
    }
    assert_eq!(each(&read(urls.to_string()), "url"), urls);
    assert_eq!(each(&read(format!("```json\n{urls:#}\n```\n")), "url"), urls);
    assert_eq!(each(&read("oops\nexample.com\n"), "url"), json!([null, "example.com"]));
    assert_eq!(each(&read("1001,example.com/a\n1002,example.com/b\n"), "url")[0], "example.com/a");
}

#[test]
fn a_row_has_the_line_that_an_editor_shows() {
    let file = "Title\n\nurl,title\na.com,\"two\nlines\"\n\n\nb.com,x\nc.com,\"y\"";
    for ending in ["\n", "\r\n", "\r"] {
        assert_eq!(lines(&read(file.replace('\n', ending))), [4, 8, 9], "{ending:?}");
    }
    assert_eq!(lines(&read("[\n {\"url\": \"a.com\"},\n\n {\n\"url\": \"b.com\"}]")), [2, 4]);
    let rows = read("{\"url\": \"a.com\n{\"url\": \"b.com\"}\n\n7\n{\"url\": \"c.com\", \"alias\": \"c\"}\n");
    assert_eq!((lines(&rows), each(&rows, "url")), (vec![1, 2, 4, 5], json!([null, "b.com", null, "c.com"])));
}

#[test]
fn a_damaged_row_never_becomes_a_wrong_or_missing_link() {
    let rows = read("name,url\nAnn,https://example.com/1,2\nBo,example.com\nname,url\n");
    assert_eq!(each(&rows, "url"), json!([null, "example.com"]));
    for ending in ["", "c.com,\"z\"\n"] {
        let error = read_with(format!("url,title\na.com,\"x\nb.com,y\n{ending}"), &[]).unwrap_err();
        assert!(error.to_string().contains("quote on line 2"), "{error}");
    }
}

#[test]
fn each_question_offers_the_answer_that_settles_it() {
    let workbook = std::fs::read(sample("two-sheets.xlsx")).unwrap();
    let resaved = b"Bitlink,Long URL,Date Created\nbit.ly/a,a.com,04/03/2026\nbit.ly/b,b.com,21/11/2026";
    let cases: [(&[u8], _, _, _, _); 7] = [
        (b"URL,URL\na.com,b.com", Setting::UrlColumn, "2", "url", "b.com"),
        (b"Name,Shop,Logo\nAnn,a.com,b.com", Setting::UrlColumn, "Shop", "url", "a.com"),
        (b"url,code,slug\na.com,SAVE10,ann", Setting::AliasColumn, "slug", "alias", "ann"),
        (b"https://a.com/1,2", Setting::Separator, "none", "url", "https://a.com/1,2"),
        (b"url,title\na.com,\xcc\xe8\xf0", Setting::Encoding, "windows-1251", "title", "Мир"),
        (resaved, Setting::DateOrder, "day-first", "created_at", "2026-03-04T00:00:00Z"),
        (&workbook, Setting::Sheet, "Spring", "url", "https://example.com/spring"),
    ];
    for (file, setting, answer, field, expected) in cases {
        let Err(FileError::Ambiguous(question)) = read_with(file, &[]) else {
            panic!("{answer} was guessed")
        };
        assert!(question.setting == setting && question.choices.contains(&answer.into()), "{question:?}");
        assert_eq!(each(&read_with(file, &[(setting, answer)]).unwrap(), field)[0], expected);
    }
}

#[test]
fn a_workbook_gives_its_values_whatever_their_format() {
    let file = std::fs::read(sample("campaign.xlsx")).unwrap();
    let rows = read(&file);
    assert_eq!(lines(&rows), [4, 5, 7]);
    assert_eq!(each(&rows, "url")[1], "shop.example.com/größen");
    assert_eq!(each(&rows, "alias"), json!(["2027", "größen", null]));
    assert_eq!(each(&rows, "expires_at"), json!(["2099-04-03T23:59:59.999Z", "2099-04-03T18:30:00Z", null]));

    let mut options = Options::for_job("job");
    options.max_loaded_bytes = file.len();
    let error = Reader::open(Cursor::new(&file), &options).err().unwrap();
    assert!(error.to_string().contains("unpacked workbook is limited"), "{error}");
}

#[test]
fn a_small_file_that_would_swell_is_refused_before_it_does() {
    let refusal = |part: String| {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("any/name", zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, part.as_bytes()).unwrap();
        let mut options = Options::for_job("job");
        options.max_loaded_bytes = 1 << 20;
        Reader::open(archive.finish().unwrap(), &options).err().unwrap().to_string()
    };
    assert!(refusal(format!("</odd>{}", "<x:sheet/>".repeat(1_001))).contains("more than 1000 sheets"));
    assert!(refusal(format!(r#"<Relationship Target="{}"/>"#, "a".repeat(40_000))).contains("too long"));
    assert!(refusal("<si/>".repeat(50_000)).contains("is limited to 1 MB"));
    assert!(!refusal(format!("<si>{}</si>", "a".repeat(900_000))).contains("is limited"));

    let names: String = (0..26).map(|number| format!("bit.ly/n{number} ")).collect();
    let rows = read(format!("Link,Custom Link,Destination URL\nbit.ly/a,{names},example.com\n"));
    assert!(rows[0].links[0].as_ref().is_err_and(|why| why.contains("25 custom links")), "{rows:?}");
}

#[test]
fn a_code_survives_a_spreadsheet_and_an_edit() {
    let file = "short_url,code,url\ns.io/007,7,a.com\ns.io/1-2,2-Jan,a.com\ns.io/old,2027sale,a.com\n";
    assert_eq!(each(&read(file), "alias"), json!(["007", "1-2", "2027sale"]));
    assert_eq!(each(&read("source,target\n/wiki/,a.com\n"), "alias"), json!(["wiki"]));
    assert_eq!(each(&read("source,target\nnewsletter,a.com\n"), "alias"), json!([null]));
}

#[test]
fn a_status_counts_only_where_it_is_about_the_link() {
    let file = "url,alias,status,protected,expires\na.com,,Expired\na.com,a,sent\na.com,b,Disabled\n\
        a.com,c,expired,yes,2020-01-01\na.com,d,expired,yes\n";
    assert_eq!(each(&read(file), "status"), json!([null, null, "paused", "expired", "expired"]));
    assert_eq!(each(&read(file), "paused"), json!([null, null, null, true, true]));
}

#[test]
fn a_password_cell_is_a_password_or_says_whether_there_was_one() {
    let rows = read("url,password\na.com,sesame\na.com,TRUE\na.com,no\na.com,N/A\n");
    let has_password = rows.iter().map(|row| row.links[0].as_ref().unwrap().link.password.is_some());
    assert!(has_password.eq([true, false, false, false]));
    assert_eq!(each(&rows, "status"), json!([null, "paused", null, null]));
    assert!(rows.iter().map(|row| row.notes.len()).eq([0, 1, 1, 1]));
}

#[test]
fn results_run_no_formula_and_overwrite_no_column() {
    let reader = Reader::open(Cursor::new("error,url\n=1+1,a.com\n"), &Options::for_job("job")).unwrap();
    let mut results = Results::new(Vec::new(), reader.summary()).unwrap();
    reader.for_each(|row| results.write(&row.unwrap().cells, "", "@bad").unwrap());
    assert_eq!(results.finish().unwrap(), b"error,url,short_url,import_error\n'=1+1,a.com,,'@bad\n");
}

#[test]
fn an_open_quote_stops_the_import_wherever_it_is() {
    for rows in
        ["a.com,\"Big sale", "a.com,\"Big sale\nb.com,Other\nc.com\n", "a.com,\"Big\nb.com,\"Other\"\n"]
    {
        assert!(refusal(&format!("url,title,alias\n{rows}")).contains("quote on line 2"), "{rows}");
    }
    assert!(refusal("url,\"title\na.com,x\n").contains("quote on line 1"));
    assert_eq!(lines(&read("url,title\na.com,\"closed\n\"")), [2]);
}

#[test]
fn a_destination_is_never_cut_or_joined_to_its_neighbour() {
    let urls = |rows: &str| each(&read(format!("url,title,alias\n{rows}")), "url");
    assert_eq!(urls("a.com/@52.5,13.4,,\na.com/@48.1,11.6,,\n"), json!([null, null]));
    assert_eq!(urls("a.com/1,2,,\nb.com,,,,\nhttp://a.com http://b.com\n"), json!([null, "b.com", null]));
    assert_eq!(urls("a.com,A,a,\nb.com,B,b,\n"), json!(["a.com", "b.com"]));
    for file in ["a.com/a,A\na.com/b\na.com/c,promo\n", "a.com/a,Title A\na.com/b\na.com/c\n"] {
        assert_eq!(asked(file, &[]), Setting::Separator);
    }
    assert_eq!(each(&read("a.com/a\tA\na.com/b\n"), "url"), json!(["a.com/a", "a.com/b"]));
}

#[test]
fn no_row_is_lost_or_misread_beside_a_header() {
    for second in ["URL,Alias,Expires", "URL,Notes", "Alias,URL"] {
        let why = refusal(&format!("URL,Alias\na.com,a\n\n{second}\nc.com,c\n"));
        assert!(why.contains("Line 4 is a second header"), "{why}");
    }
    assert_eq!(lines(&read("URL,Alias\na.com,a\n\u{feff}url, alias,\nc.com,c\n")), [2, 4]);
    assert!(refusal("a.com/x,a\nURL,Alias\nc.com,c\n").contains("Line 1 has a link above the header"));
    for first in ["Ann,htp://a.com", "07700 900124,none", "ann@a.com,no link"] {
        assert_eq!(each(&read(format!("{first}\nBo,b.com\n")), "url"), json!([null, "b.com"]), "{first}");
    }
}

#[test]
fn a_heading_may_have_a_dot_or_a_remark() {
    for header in
        ["customer.name,URL,Alias,End date", "Customer.ID,Landing page,Custom code,Expiry date (UTC)"]
    {
        let rows = read(format!("{header}\nAnn,a.com,a,2099-01-31\n"));
        let link = ["url", "alias", "expires_at"].map(|field| each(&rows, field));
        assert_eq!(json!(link), json!([["a.com"], ["a"], ["2099-01-31T23:59:59.999Z"]]), "{header}");
    }
}

#[test]
fn old_short_links_beside_the_destinations_are_asked_about() {
    for (file, old, long) in [
        ("Link,Long URL\nold.example.org/k1,https://a.com\n", "Link", "Long URL"),
        ("Link,Website\nhttps://old.example.org/k1,https://a.com\n", "Link", "Website"),
        (r#"[{"link": "https://old.example.org/k1", "long_url": "https://a.com"}]"#, "link", "long_url"),
        (r#"{"long_url": "https://a.com", "url": "https://old.example.org/k1"}"#, "url", "long_url"),
    ] {
        assert_eq!(asked(file, &[]), Setting::UrlColumn);
        assert_eq!(asked(file, &[(Setting::UrlColumn, long)]), Setting::AliasColumn);
        for (answer, alias) in [(old, json!("k1")), ("none", Value::Null)] {
            let rows =
                read_with(file, &[(Setting::UrlColumn, long), (Setting::AliasColumn, answer)]).unwrap();
            assert_eq!(
                [each(&rows, "url"), each(&rows, "alias")],
                [json!(["https://a.com"]), json!([alias])]
            );
        }
    }
    assert_eq!(asked("Old link,URL,Alias\nold.example.org/k1,a.com,\n", &[]), Setting::AliasColumn);
    assert_eq!(each(&read(r#"[{"url": "a.com"}, {"long_url": "b.com"}]"#), "url"), json!(["a.com", "b.com"]));
}

#[test]
fn a_placeholder_or_a_rewritten_code_is_never_issued() {
    let alias = |cell: &str| {
        read(format!("url,alias\na.com,{cell}\n")).remove(0).links.remove(0).map(|row| row.link.alias)
    };
    for cell in ["-", "NULL", "N/A", "\\N"] {
        assert_eq!(alias(cell), Ok(None), "{cell}");
    }
    for cell in ["NA", "null", "1.00E+05", "2-Jan", "Mar-05", "2027-01-02", "TRUE"] {
        assert!(alias(cell).unwrap_err().contains(&format!("write it as /{cell}")), "{cell}");
        assert_eq!(alias(&format!("/{cell}")), Ok(Some(cell.into())));
    }
    assert_eq!(
        each(&read("short_url,code,url\ns.io/x,10-off,a.com\ns.io/1-2,2-ene,a.com\n"), "alias"),
        json!(["10-off", "1-2"])
    );
    assert_eq!(each(&read("source,target,hits\nna,a.com,1\n"), "alias"), json!(["na"]));
    assert_eq!(each(&read(r#"{"url": "a.com", "alias": "2-Jan"}"#), "alias"), json!(["2-Jan"]));
}

#[test]
fn a_lifetime_needs_a_unit_except_in_json() {
    assert_eq!(each(&read("url,expires in\na.com,30\na.com,30d\n"), "expires_in"), json!([null, "30d"]));
    assert_eq!(each(&read(r#"{"url": "a.com", "expires_in": 30}"#), "expires_in"), json!(["30"]));
}

#[test]
fn a_products_habits_apply_only_to_what_it_wrote() {
    let sheet = read("Customer,Short link,Destination URL,Status\nAnn,s.io/a,a.com,sent\n");
    assert_eq!(each(&sheet, "alias"), json!(["a"]));
    let file = "Link,Date Created,Destination URL,Expires\ns.io/a,3/4/2026,a.com,\n";
    assert_eq!(asked(file, &[(Setting::AliasColumn, "Link")]), Setting::DateOrder);
    assert_eq!(asked("Bitlink,Long URL,Expires\ns.io/a,a.com,3/4/2030\n", &[]), Setting::DateOrder);
}

#[test]
fn a_key_stays_with_its_row() {
    let keys = |file: &str| each(&read(file), "key");
    assert_eq!(
        keys("From,To,URL\nAnn,Bob,a.com\nBob,Ann,a.com")[0],
        keys("To,From,URL\nAnn,Bob,a.com\nBob,Ann,a.com")[1]
    );
    let row = |cells: &str| keys(&format!("url,phone,mobile,due,vip\na.com,{cells}"));
    assert_eq!(row("07700900124,+4915112345,10.50,true"), row("7700900124,4915112345,10.5,TRUE"));
    assert_ne!(row("10"), row("100"));

    let (file, mut options) = ("url,Title,Status\na.com,Dr,sent\n", Options::for_job("job"));
    options.ignored_columns = vec!["Title".into(), "Status".into()];
    let ignoring: Vec<_> = Reader::open(Cursor::new(file), &options).unwrap().map(Result::unwrap).collect();
    assert_eq!((each(&ignoring, "key"), each(&ignoring, "title")), (keys(file), json!([null])));
}

#[test]
fn results_read_as_their_file_did() {
    let file = "Link,title\na.com/@52.5,13.4,\nb.com,B\n";
    let reader = Reader::open(Cursor::new(file), &Options::for_job("job")).unwrap();
    let mut results = Results::new(Vec::new(), reader.summary()).unwrap();
    reader.for_each(|row| results.write(&row.unwrap().cells, "", "https://s.io/a is already there").unwrap());
    assert_eq!(each(&read(results.finish().unwrap()), "url"), json!([null, "b.com"]));
}

/// A changed key would make every import that is resumed after an upgrade duplicate its links.
#[test]
fn keys_are_the_same_in_every_version() {
    assert_eq!(
        each(&read("name,url\nAnn,a.com\nAnn,a.com\n"), "key"),
        json!(["R7avBoua9IUqrf0bYJZracQ7", "yMzq-pnuzDreiHQ_fCNChys3"])
    );
}

#[test]
fn a_remark_can_make_a_heading_another_one() {
    let header = "URL,Password (hint),Code (postal),Code (GB),Clicks (30 days),Alias (optional)";
    let rows = read(format!("{header}\na.com,your dog,10115,X1,3,a\n"));
    let link = rows[0].links[0].as_ref().unwrap();
    assert_eq!(
        (link.link.alias.as_deref(), link.link.password.is_some(), link.imported.clicks),
        (Some("a"), false, None)
    );
    assert_eq!(
        asked("URL,Short URL (SMS),Short URL (print)\na.com,s.io/s,s.io/p\n", &[]),
        Setting::AliasColumn
    );
}

#[test]
fn ordinary_sheets_raise_no_doubt() {
    for file in [
        "URL;Title\nhttps://a.com/?x=1;A;\n",
        "URL\tTitle\nhttps://a.com/?x=1\tA\t\n",
        "Company,Link\nBooking.com,https://a.com/?x=1\n",
        "Site:,example.com\n\nAlias,URL\na,https://a.com/?x=1\n",
        "URL,Title,Notes,Owner\nhttps://a.com/?x=1,A,\"See also\nhttps://b.com/, c, d\",me\n",
        "Name,Website,2025,2026\nA,https://a.com/?x=1,1,2\n",
        "Kunde,Ziel-URL/Link\nA,https://a.com/?x=1\n",
    ] {
        assert_eq!(each(&read(file), "url"), json!(["https://a.com/?x=1"]), "{file}");
    }
    assert_eq!(each(&read("Name,URL\nA,a.com\nB,Link\nC,c.com\n"), "url"), json!(["a.com", null, "c.com"]));
    assert_eq!(each(&read("source,target,hits\nNULL,a.com,1\n-,a.com,1\n"), "alias"), json!(["NULL", "-"]));
}

#[test]
fn a_customers_past_ends_no_new_link() {
    assert_eq!(
        each(&read("URL,End date,Alias\na.com,2020-01-31,\nb.com,2020-01-31,b\n"), "url"),
        json!([null, "b.com"])
    );
    assert_eq!(each(&read("URL,Status,short_url,error\na.com,Expired,s.io/a,\n"), "status"), json!([null]));
    assert_eq!(each(&read("URL,Status,short_url\na.com,Expired,s.io/a\n"), "status"), json!(["expired"]));
}

#[test]
fn a_zone_in_a_heading_is_asked_about() {
    let file = |remark| format!("url,Expiry ({remark})\nexample.com,2099-01-31 18:00\n");
    for remark in ["CET", "AEST", "GMT+1", "utc-5", "Europe/Berlin"] {
        assert_eq!(asked(&file(remark), &[]), Setting::Timezone, "{remark}");
    }
    let settled = read_with(file("CET"), &[(Setting::Timezone, "Europe/Berlin")]).unwrap();
    assert_eq!(each(&settled, "expires_at"), json!(["2099-01-31T17:00:00Z"]));
    for remark in ["UTC", "gmt", "optional", "YYYY-MM-DD"] {
        assert_eq!(each(&read(file(remark)), "expires_at"), json!(["2099-01-31T18:00:00Z"]), "{remark}");
    }
}
