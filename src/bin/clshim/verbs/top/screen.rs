//! Draws a snapshot on a terminal of any size.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Row, Table};

use crate::display::printable::{plain, shortened};
use crate::display::units::count;
use crate::live::{Order, Section, Snapshot};

/// The gap between columns, and the width below which names are not shortened.
const GAP: usize = 2;
const MIN_NAME: usize = 14;
/// Beside other parts, the program's output takes at most this many rows.
const OUTPUT_ROWS: usize = 6;
const WAITS: &str = "Waiting";
const OUTPUT: &str = "Output";

pub struct Screen {
    pub snapshot: Snapshot,
    /// The last lines of a program that top has started.
    pub output: Vec<String>,
    pub order: Order,
    pub is_paused: bool,
    /// The title of the part that has the screen to itself.
    pub enlarged: Option<&'static str>,
    has_program: bool,
}

enum Part {
    Text(&'static str, Vec<String>),
    Table(Section),
}

impl Screen {
    pub fn new(order: Order, has_program: bool) -> Self {
        Self { snapshot: Snapshot::default(), output: Vec::new(), order, is_paused: false, enlarged: None, has_program }
    }

    /// After the last part, all are shown again.
    pub fn enlarge_next(&mut self) {
        let titles: Vec<_> = self.parts(usize::MAX).iter().map(Part::title).collect();
        let next = titles.iter().position(|&title| Some(title) == self.enlarged).map_or(0, |index| index + 1);
        self.enlarged = titles.get(next).copied();
    }

    fn parts(&self, width: usize) -> Vec<Part> {
        let waits = self.snapshot.wait_lines().iter().flat_map(|line| wrapped(line, width)).collect();
        let tables = self.snapshot.sections(self.order).into_iter().map(Part::Table);
        let parts =
            [Part::Text(WAITS, waits)].into_iter().chain(tables).chain([Part::Text(OUTPUT, self.output.clone())]);
        parts.filter(|part| part.len() > 0).collect()
    }

    pub fn draw(&self, frame: &mut Frame<'_>) {
        let (mut area, width) = (frame.area(), usize::from(frame.area().width));
        let keys = Rect { y: area.bottom().saturating_sub(1), height: area.height.min(1), ..area };
        frame.render_widget(self.keys(width).reversed(), keys);
        area.height -= keys.height;

        let heading = wrapped(&self.snapshot.heading(), width).into_iter().map(|line| Line::from(line).bold());
        let notes = self.snapshot.notes.iter().flat_map(|note| wrapped(&format!("note: {}", plain(note)), width));
        let head = Text::from_iter(heading.chain(notes.map(Line::from)));
        let height = head.height().min(usize::from(area.height).div_ceil(3));
        frame.render_widget(head, take_rows(&mut area, height));

        let mut parts = self.parts(width);
        if parts.iter().any(|part| Some(part.title()) == self.enlarged) {
            parts.retain(|part| Some(part.title()) == self.enlarged);
        }
        let (heights, gap) = share_rows(&parts, area.height.into());
        for (part, rows) in parts.iter().zip(heights).filter(|(_, rows)| *rows > 0) {
            take_rows(&mut area, gap);
            part.draw(frame, take_rows(&mut area, 1 + rows));
        }
    }

    fn keys(&self, width: usize) -> Line<'static> {
        let (order, pause) = (self.order.name(), if self.is_paused { "PAUSED: p resume" } else { "p pause" });
        let quit = if self.has_program { "q end the program" } else { "q quit" };
        let long = format!(" {quit}   {pause}   s sort (by {order})   Tab enlarge a part");
        Line::from(if long.len() <= width { long } else { format!("q quit  {pause}  s {order}  Tab") })
    }
}

impl Part {
    fn title(&self) -> &'static str {
        match self {
            Self::Text(title, _) => title,
            Self::Table(section) => section.headings[0],
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Text(_, lines) => lines.len(),
            Self::Table(section) => section.rows.len(),
        }
    }

    /// The title says how many rows there are, if the area has no room for all.
    fn draw(&self, frame: &mut Frame<'_>, mut area: Rect) {
        let (shown, heading) = (usize::from(area.height).saturating_sub(1), Style::new().bold().underlined());
        let all = self.len() as u64 + if let Self::Table(section) = self { section.more } else { 0 };
        let title = match self.title() {
            title if title == OUTPUT || all <= shown as u64 => title.into(),
            title => format!("{title} ({shown} of {})", count(all)),
        };
        match self {
            Self::Text(_, lines) => {
                frame.render_widget(Line::styled(title, heading), take_rows(&mut area, 1));
                let skipped = if self.title() == OUTPUT { lines.len().saturating_sub(shown) } else { 0 };
                frame.render_widget(Text::from_iter(lines[skipped..].iter().map(String::as_str)), area);
            }
            Self::Table(Section { headings, rows, .. }) => {
                let headings: Vec<_> = [title].into_iter().chain(headings[1..].iter().map(|&it| it.into())).collect();
                let widths = column_widths(&headings, &rows[..shown.min(rows.len())], area.width.into());
                let row = |cells: &Vec<String>| {
                    let name = Line::from(shortened(&cells[0], widths[0]));
                    Row::new(
                        [name].into_iter().chain(cells[1..].iter().map(|it| Line::from(it.clone()).right_aligned())),
                    )
                };
                let table = Table::new(
                    rows.iter().take(shown).map(row),
                    widths.iter().map(|&it| Constraint::Length(it as u16)),
                );
                frame.render_widget(table.header(row(&headings).style(heading)).column_spacing(GAP as u16), area);
            }
        }
    }
}

/// Names get shorter first, and then the last columns go.
fn column_widths(headings: &[String], rows: &[Vec<String>], width: usize) -> Vec<usize> {
    let widest =
        |at: usize| rows.iter().map(|row| &row[at]).chain([&headings[at]]).map(|it| Line::raw(it).width()).max();
    let mut widths: Vec<_> = (0..headings.len()).filter_map(widest).collect();
    let figures = |widths: &[usize]| widths[1..].iter().map(|width| GAP + width).sum::<usize>();
    while widths.len() > 1 && widths[0].min(MIN_NAME) + figures(&widths) > width {
        widths.pop();
    }
    widths[0] = widths[0].min(width - figures(&widths)).max(2);
    widths
}

/// The rows of each part beneath its title, and the gap before each. A part that gets no row is left out.
fn share_rows(parts: &[Part], height: usize) -> (Vec<usize>, usize) {
    let wanted =
        |part: &Part| if part.title() == OUTPUT && parts.len() > 1 { part.len().min(OUTPUT_ROWS) } else { part.len() };
    let gap = usize::from(parts.iter().map(|part| 2 + wanted(part).min(6)).sum::<usize>() <= height);
    let (mut heights, mut left) = (vec![0; parts.len()], height);
    let mut grow = |index: usize| {
        let cost = if heights[index] == 0 { 2 + gap } else { 1 };
        if heights[index] < wanted(&parts[index]) && cost <= left {
            (heights[index], left) = (heights[index] + 1, left - cost);
        }
    };
    // Why the program hangs matters most.
    if parts.first().is_some_and(|first| first.title() == WAITS) {
        (0..height / 2).for_each(|_| grow(0));
    }
    (0..height).for_each(|_| (0..parts.len()).for_each(&mut grow));
    (heights, gap)
}

fn take_rows(area: &mut Rect, rows: usize) -> Rect {
    let taken = Rect { height: rows.min(area.height.into()) as u16, ..*area };
    (area.y, area.height) = (area.y + taken.height, area.height - taken.height);
    taken
}

/// Breaks a line between words, and indents the later lines. ratatui does not tell the height of text that it wraps.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let indent = &text[..text.len() - text.trim_start().len()];
    let (mut lines, mut line) = (Vec::new(), indent.to_owned());
    for word in text.trim_start().split_inclusive(' ') {
        if !line.trim().is_empty() && Line::raw(&line).width() + Line::raw(word.trim_end()).width() > width {
            lines.push(std::mem::replace(&mut line, format!("{indent}    ")));
        }
        line += word;
    }
    lines.push(line);
    lines
}
