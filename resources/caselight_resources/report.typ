// The case report. Its data arrives as JSON, and a string is always set as plain text.
// Each kind of block in review/report/blocks.py has a function here.

#let report = json(bytes(sys.inputs.report))
#let (ink, muted, accent) = (rgb("1b2430"), rgb("5b6674"), rgb("14587f"))
#let (hairline, wash, amber) = (0.4pt + rgb("d3d9e0"), rgb("f2f5f8"), rgb("8a5200"))
#let tint(colour) = rgb(..colour)
#let small(body) = text(6.8pt, fill: muted, body)
#let pill(words, warns: false) = box(
  fill: if warns { rgb("fdf0d5") } else { rgb("e1ecf4") },
  inset: (x: 4pt),
  outset: (y: 2.4pt),
  radius: 2pt,
  text(6.8pt, weight: "regular", fill: if warns { amber } else { accent }, words),
)

#set document(title: "Case report", date: none)
#set text(font: "DejaVu Sans", size: 8pt, fill: ink, lang: "en", region: "gb", ligatures: false)
#set par(leading: 0.55em, spacing: 0.9em)
#set page(
  "a4",
  margin: (x: 15mm, top: 18mm, bottom: 17mm),
  header: context if here().page() > 1 {
    small[*#report.name* #h(0.6em) #report.identity #h(1fr) #if report.synthetic [Synthetic]]
  },
  footer: context small[
    *Research use only* · #report.software · #report.made
    #h(1fr) Page #counter(page).display() of #counter(page).final().first()
  ],
)
#show heading.where(level: 1): it => block(
  above: 17pt,
  below: 8pt,
  width: 100%,
  sticky: true,
  inset: (bottom: 4pt),
  stroke: (bottom: 0.8pt + accent),
  text(11.5pt, fill: accent, it.body),
)
#show heading.where(level: 2): it => block(above: 12pt, below: 6pt, sticky: true, text(8.5pt, it.body))

#let words(b) = if b.role == "warning" {
  block(width: 100%, fill: rgb("fdf6e7"), inset: 5pt, spacing: 6pt, text(7.5pt, fill: amber, b.text))
} else if b.role == "small" {
  block(spacing: 6pt, small(b.text))
} else { block(sticky: true, above: 8pt, below: 6pt, b.text) }

#let pairs(items, ..options) = grid(
  columns: (auto, 1fr),
  column-gutter: 9pt,
  row-gutter: 5pt,
  ..options,
  ..items.map(((label, value)) => (text(fill: muted, label), value)).flatten(),
)

#let facts(b) = if b.pairs.len() > 0 {
  let runs = b.pairs.chunks(calc.ceil(b.pairs.len() / b.columns))
  set text(7.5pt)
  grid(columns: (1fr,) * b.columns, column-gutter: 12pt, ..runs.map(pairs))
}

#let styled(kind, cell) = (b: strong, s: small).at(kind, default: text)(cell)

#let tabled(b) = context {
  let kinds = b.kinds.clusters()
  let numbers = kinds.filter(kind => kind == "n").len()
  // Numbers get equal room, so that successive tables line up, unless a heading needs more.
  let width((x, kind)) = if kind == "n" and numbers > 1 {
    let needed = measure(text(7.5pt, strong(b.header.at(x)))).width + 10pt
    calc.min(calc.max(needed, if numbers > 5 { 17mm } else { 23mm }), 138mm / numbers)
  } else if kind in ("w", "s") { 1fr } else { auto }
  set text(7.5pt)
  block(above: 8pt, below: 10pt, breakable: b.rows.len() > 14, table(
    columns: kinds.enumerate().map(width),
    align: (x, _) => if kinds.at(x) == "n" { right } else { left },
    inset: (x: 4pt, y: 3.2pt),
    stroke: (x: none, top: none, bottom: hairline),
    fill: (_, y) => if y == 0 and b.header.len() > 0 { wash },
    ..if b.header.len() > 0 { (table.header(..b.header.map(strong)),) },
    ..b.rows.map(row => row.zip(kinds).map(((cell, kind)) => styled(kind, cell))).flatten(),
  ))
}

#let picture(p, width) = {
  let height = width * p.pixels.aspect
  let at((x, y)) = (x * width, y * height)
  let shade = if p.is_light { black } else { white }
  set text(6pt, fill: shade)
  box(width: width, height: height, clip: true, stroke: if p.is_light { hairline }, {
    image(p.pixels.file, width: width, height: height, fit: "stretch")
    for line in p.strokes {
      // A dark edge keeps a pale contour visible on bright uptake.
      for (paint, thickness) in ((black.transparentize(45%), 1.3pt), (tint(line.colour), 0.65pt)) {
        place(top + left, curve(
          stroke: (paint: paint, thickness: thickness, join: "round"),
          curve.move(at(line.points.first())),
          ..line.points.slice(1).map(point => curve.line(at(point))),
        ))
      }
    }
    for (letter, edge) in p.letters.zip((left + horizon, right + horizon, top + center, bottom + center)) {
      place(edge, box(inset: 1.8pt, fill: if not p.is_light { black.transparentize(55%) }, letter))
    }
    // The first mark goes on top.
    for (x, y, label) in p.marks.rev() {
      place(top + left, dx: x * width - 3.6pt, dy: y * height - 3.6pt, box(
        width: 7.2pt, height: 7.2pt, radius: 50%, fill: white.transparentize(15%), stroke: 0.3pt,
        align(center + horizon, text(4.4pt, weight: "bold", label)),
      ))
    }
    if p.ruler != none {
      place(bottom + left, dx: 2pt, dy: -2pt, box(
        inset: 1.5pt,
        fill: if p.is_light { white.transparentize(25%) } else { black.transparentize(45%) },
        stack(spacing: 1.5pt, text(5pt, p.ruler.last()), line(length: p.ruler.first() * width, stroke: 0.8pt + shade)),
      ))
    }
  })
}

#let pictures(b) = {
  if b.title != "" { block(above: 9pt, below: 4pt, sticky: true, strong(b.title)) }
  for row in b.panels.chunks(b.columns) {
    block(breakable: false, above: 4pt, below: 5pt, layout(room => {
      let width = (room.width - (b.columns - 1) * 3pt) / b.columns
      grid(
        columns: (width,) * b.columns,
        column-gutter: 3pt,
        ..row.map(p => stack(spacing: 3pt, picture(p, width), text(6.3pt, fill: muted, p.caption))),
      )
    }))
  }
}

#let legend(b) = block(above: 8pt, small({
  for ramp in b.ramps {
    let bar = box(width: 17mm, height: 5pt, stroke: hairline, fill: gradient.linear(..ramp.colours.map(tint), space: rgb))
    box[*#ramp.title* #h(2pt) #ramp.low #bar #ramp.high] + h(12pt, weak: true)
  }
  for (name, colour) in b.lines {
    box[#box(width: 9pt, height: 5pt, stroke: 0.3pt + muted, fill: tint(colour)) #name] + h(9pt, weak: true)
  }
  b.note
}))

#let gauge(b) = box(width: 30mm, height: 4pt, baseline: -1.5pt, fill: rgb("dde3ea"), {
  place(rect(width: calc.clamp(b.fraction, 0, 1) * 100%, height: 4pt, fill: accent))
  if b.threshold != none { place(dx: b.threshold * 100%, dy: -2pt, rect(width: 0.8pt, height: 8pt, fill: ink)) }
})

#let finding(b) = block(width: 100%, breakable: false, fill: wash, inset: 7pt, radius: 2pt, spacing: 5pt, {
  grid(
    columns: (1fr, auto),
    column-gutter: 8pt,
    align: bottom,
    [*#b.title* #if b.badge != "" { h(4pt) + pill(b.badge, warns: b.is_doubtful) }],
    [#if b.fraction != none { gauge(b) + h(6pt) } #text(10.5pt, weight: "bold", fill: accent, b.headline)],
  )
  if b.detail != "" { block(above: 6pt, b.detail) }
  if b.pairs.len() > 0 { block(above: 6pt, text(6.6pt, pairs(b.pairs, row-gutter: 3.6pt))) }
})

#let render(blocks) = for b in blocks {
  let draw = (
    Heading: b => heading(level: b.level, b.text),
    Text: words,
    Facts: facts,
    Table: tabled,
    Pictures: pictures,
    Legend: legend,
    Drawing: b => image(bytes(b.svg), format: "svg", width: 100%),
    Finding: finding,
    Beside: b => block(breakable: false, above: 10pt, grid(
      columns: (b.share * 1fr, (1 - b.share) * 1fr),
      column-gutter: 12pt,
      render(b.left),
      render(b.right),
    )),
  ).at(b.kind)
  draw(b)
}

#grid(
  columns: (1fr, auto),
  column-gutter: 10pt,
  row-gutter: 7pt,
  align: (left, right),
  text(fill: accent, weight: "bold")[Case report],
  [#if report.synthetic { pill(warns: true)[Synthetic] } #pill(warns: true)[Research use only]],
  grid.cell(colspan: 2, text(16pt, weight: "bold", report.name)),
  grid.cell(colspan: 2, text(9pt, report.facts)),
)
#render(report.blocks)
#context [#metadata(counter(page).final().first()) <pages>]
