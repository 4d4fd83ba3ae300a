//! Telling a header from a title above it, and from the rows below.

use std::cmp::Reverse;

use crate::cells::{self, looks_like_url};
use crate::layout::{Field, Layout, OWN};
use crate::metadata;
use crate::options::Options;
use crate::record::Record;

/// The columns that a row would name as a header, if the one that a row needs is among them.
pub fn known_names(cells: &[String], options: &Options) -> Option<Vec<(Field, usize)>> {
    let names = cells::names(cells);
    let mut columns = Layout::of(&names).columns(&names);
    let (needed, chosen) = match options.is_update {
        true => (Field::Alias, &options.alias_column),
        false => (Field::Url, &options.url_column),
    };
    let chosen = chosen.as_deref().map(cells::name);
    let chosen = names.iter().position(|name| Some(name) == chosen.as_ref()).map(|at| (needed, at));
    columns.extend(chosen.filter(|chosen| !columns.contains(chosen)));
    let suffices = |field: Field| field == needed || options.is_update && field.names_link();
    columns.iter().any(|(field, _)| suffices(*field)).then_some(columns)
}

fn has_url_at(record: &Record, at: usize) -> bool {
    // `metadata.id` would pass for a site in Indonesia.
    let is_heading = |cell: &str| metadata::key_in(cell).is_some_and(|key| !key.contains('/'));
    record.cells.get(at).is_some_and(|cell| looks_like_url(cell) && !is_heading(cell))
}

fn url_places(record: &Record) -> Vec<usize> {
    (0..record.cells.len()).filter(|at| has_url_at(record, *at)).collect()
}

/// The places of the rows that hold a link. A heading such as `customer.name` only looks like one.
fn links(head: &[Record], options: &Options) -> Vec<usize> {
    let mut links: Vec<_> = (0..head.len()).filter(|index| !url_places(&head[*index]).is_empty()).collect();
    if let [first, second, ..] = links[..] {
        let (first, own, below) = (&head[first], url_places(&head[first]), url_places(&head[second]));
        let has_path = own.iter().any(|at| first.cells[*at].contains('/'));
        let heads =
            |at: &usize| !own.contains(at) && first.cells.get(*at).is_some_and(|cell| !cell.is_empty());
        let is_named = known_names(&first.cells, options).is_some();
        if !has_path && below.iter().any(heads) && (is_named || !own.iter().any(|at| below.contains(at))) {
            links.remove(0);
        }
    }
    links
}

/// The header's place among the first rows. A title may stand above it, even one that reads "Links".
pub fn find_header(head: &[Record], options: &Options) -> Option<usize> {
    if options.is_update {
        return header_of_update(head, options);
    }
    let links = links(head, options);
    best_with_known_names(head, &links, options).or_else(|| {
        let first_link = *links.first()?;
        let above = first_link.checked_sub(1)?;
        reads_as_headings(&head[above], &head[first_link]).then_some(above)
    })
}

/// Its rows may hold no address, so only the names tell. With none that we know, the user is asked about the widest.
fn header_of_update(head: &[Record], options: &Options) -> Option<usize> {
    (0..head.len()).max_by_key(|place| {
        let row = &head[*place];
        let known = OWN.columns(&cells::names(&row.cells)).len();
        (known_names(&row.cells, options).is_some(), known, filled_cells(row), Reverse(*place))
    })
}

fn filled_cells(record: &Record) -> usize {
    record.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// How well a row would do as the header. Each field counts only between rows that are equal in those before.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    names_column_of_first_link: bool,
    known_names: usize,
    filled_cells: usize,
    /// The last above the first link is best.
    place_above: Option<usize>,
    /// Or else the first below it.
    place: Reverse<usize>,
}

fn best_with_known_names(head: &[Record], links: &[usize], options: &Options) -> Option<usize> {
    let first_link = links.first().copied().unwrap_or(head.len());
    let fit = |place: usize| {
        let is_above = place < first_link;
        // A title may also hold an address, so a header with several known names counts wherever it is.
        let known = known_names(&head[place].cells, options).filter(|known| is_above || known.len() > 1)?;
        let names_column_of =
            |link| known.iter().any(|(field, at)| *field == Field::Url && has_url_at(link, *at));
        Some(Fit {
            names_column_of_first_link: is_above && head.get(first_link).is_some_and(names_column_of),
            known_names: known.len(),
            filled_cells: filled_cells(&head[place]),
            place_above: is_above.then_some(place),
            place: Reverse(place),
        })
    };
    (0..head.len()).filter(|place| !links.contains(place)).filter_map(fit).max().map(|best| best.place.0)
}

/// As "Website" and "Landing page" do.
fn suggests_links(cell: &str) -> bool {
    let name = cells::folded(cell);
    !cell.contains(['.', ':']) && ["url", "link", "site", "page"].iter().any(|word| name.contains(word))
}

/// Whether the row above the first link is a header with names that we do not know, and not a title.
fn reads_as_headings(row: &Record, link: &Record) -> bool {
    let spans_link = filled_cells(link) > 1 && filled_cells(row) >= filled_cells(link);
    (spans_link || row.cells.iter().any(|cell| suggests_links(cell))) && !reads_as_data(row, link)
}

/// Whether a row is one like the link below it, but with a URL that is missing or mistyped.
fn reads_as_data(row: &Record, link: &Record) -> bool {
    let over_urls = || url_places(link).into_iter().filter_map(|at| row.cells.get(at));
    let has_mistyped_url = over_urls().any(|cell| cell.contains(['/', '.', ':']) && !suggests_links(cell));
    let has_email = row.cells.iter().any(|cell| cell.contains('@'));
    let is_number = |cell: &String| cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic);
    // Beside "Website", a number is a heading, such as a year.
    let has_number = row.cells.iter().any(is_number) && !over_urls().any(|cell| suggests_links(cell));
    (has_mistyped_url || has_email || has_number) && OWN.columns(&cells::names(&row.cells)).is_empty()
}
