// Sets the blocks of typesetting.py. Every word arrives as a JSON string, and none is evaluated.
#let report = json(bytes(sys.inputs.report))

#let ink = rgb("#14212e")
#let muted = rgb("#536373")
#let faint = rgb("#d5dce4")
#let teal = rgb("#0b6477")
#let amber = rgb("#9a3b06")
// Each flag has a sign as well as a colour, for a pack printed in black.
#let flags = (
  as_expected: (teal, "●"),
  alert_worse: (amber, "△"),
  alarm_worse: (rgb("#b42318"), "▲"),
  alert_better: (rgb("#066a40"), "◇"),
  alarm_better: (rgb("#066a40"), "◆"),
)
#let look(flag) = flags.at(flag, default: (muted, ""))

#let capitals(body, fill: muted) = text(7.5pt, fill, tracking: 0.06em, weight: "semibold", upper(body))
#let marks = report.marks.map(mark => box(
  fill: rgb("#fef3e2"), inset: (x: 4pt), outset: (y: 3pt), radius: 2pt,
  text(8.5pt, amber, weight: "semibold", mark),
)).join(h(4pt))
#let cut(words, most) = if words.clusters().len() > most { words.clusters().slice(0, most).join() + "…" } else { words }

#set document(title: report.kind + ": " + report.subject + ", " + report.period, date: none)
#set text(10.5pt, ink, font: ("Libertinus Serif", "DejaVu Sans"), lang: "en", region: "GB", number-type: "lining")
#set par(leading: 0.55em, spacing: 0.8em)
#set page(
  paper: "a4",
  margin: (x: 19mm, top: 23mm, bottom: 21mm),
  header: context {
    let words = if here().page() == 1 { report.registry } else { report.kind + " · " + report.subject }
    grid(columns: (1fr, auto), column-gutter: 8pt, text(9pt, muted, cut(words, 60)), marks)
  },
  footer: context text(9pt, muted)[
    #report.end_point · #report.cohort · #report.period · Run #report.run
    #h(1fr) Page #here().page() of #counter(page).final().first()
  ],
)
// A long code has no spaces at which to break.
#show regex("[^\s\u{200b}]{24,}"): word => word.text.clusters().chunks(12).map(array.join).join("\u{200b}")
#show heading: set text(13.5pt, teal, weight: "semibold")
#show heading: set block(above: 19pt, below: 8pt)

// An interval on a scale of ratios from ¼ to 4. A ratio beyond the scale is a hollow point at its edge.
#let bar(it, width: 22mm) = {
  let x(ratio) = width * (calc.log(calc.clamp(ratio, 0.25, 4), base: 4) + 1) / 2
  let colour = look(it.flag).first()
  box(width: width, height: 6.5pt, {
    place(line(start: (0pt, 3.25pt), length: width, stroke: 0.3pt + faint))
    place(line(start: (x(1), -4.5pt), end: (x(1), 11pt), stroke: 0.5pt + muted))
    place(line(start: (x(it.oe_low), 3.25pt), end: (x(it.oe_high), 3.25pt), stroke: 1.1pt + colour))
    let inside = it.oe >= 0.25 and it.oe <= 4
    place(dx: x(it.oe) - 2pt, dy: 1.25pt, circle(radius: 2pt, fill: if inside { colour } else { white }, stroke: 0.6pt + colour))
  })
}

#let cell(it) = if type(it) == str { it } else if it.kind == "bar" { bar(it) } else if it.kind == "strong" {
  text(weight: "semibold", it.text)
} else if it.kind == "muted" { text(muted, it.text) } else {
  let (colour, sign) = look(it.flag)
  let notable = it.flag.starts-with("al")
  if sign != "" { box(width: 9pt, text(7pt, colour, font: "DejaVu Sans", baseline: -0.5pt, sign)) }
  text(if notable { colour } else { muted }, weight: if notable { "bold" } else { "regular" }, it.text.replace(" ", "\u{a0}"))
}

#let writing-line = block(above: 0pt, below: 0pt, width: 100%, height: 8.5mm, stroke: (bottom: 0.4pt + faint))

#let kinds = (
  heading: it => heading(it.text),
  lead: it => block(sticky: true, it.text),
  text: it => block(it.text),
  note: it => block(above: 6pt, text(9pt, muted, it.text)),
  new_page: it => pagebreak(weak: true),
  points: it => list(marker: text(teal)[•], spacing: 0.7em, ..it.points),
  verdict: it => block(
    above: 16pt, width: 100%, inset: (x: 12pt, y: 12pt),
    fill: look(it.flag).first().lighten(93%), stroke: (left: 3pt + look(it.flag).first()),
    text(15.5pt, it.text),
  ),
  figures: it => block(above: 16pt, grid(
    columns: (1fr, 1fr, 1fr, 1.15fr), row-gutter: 7pt,
    ..it.figures.map(each => capitals(each.at(0))),
    ..it.figures.map(each => text(25pt, number-width: "proportional", each.at(1))),
    ..it.figures.map(each => text(9.5pt, muted, each.at(2))),
  )),
  table: it => block(above: 9pt, breakable: it.rows.len() > 12, {
    set text(9.5pt, number-width: "tabular")
    let letters = it.align.clusters()
    table(
      columns: letters.map(letter => if letter == "w" { 1fr } else { auto }),
      align: letters.map(letter => if letter == "r" { right } else { left }),
      inset: (x, y) => (left: if x == 0 { 0pt } else if letters.len() > 7 { 9pt } else { 16pt }, right: 0pt, y: 4.5pt),
      stroke: (x, y) => (bottom: if y == 0 { 0.6pt + ink } else { 0.3pt + faint }),
      table.header(..it.headings.map(words => text(9pt, muted, weight: "semibold", words))),
      ..it.rows.flatten().map(each => table.cell(breakable: false, cell(each))),
    )
  }),
  facts: it => block(breakable: false, {
    set text(9.5pt)
    grid(
      columns: (38mm, 1fr), column-gutter: 8pt, row-gutter: 6.5pt,
      ..it.rows.map(((name, words)) => (text(weight: "semibold", name), words)).flatten(),
    )
  }),
  picture: it => block(above: 7pt, breakable: false, {
    grid(
      columns: (1fr,) * it.charts.len(),
      ..it.charts.map(chart => image(bytes(chart.svg), format: "svg", width: 100%, alt: chart.alt)),
    )
    block(above: 3pt, text(9pt, it.caption))
    block(above: 5pt, text(7.5pt, muted, report.source))
  }),
  form: it => block(above: 19pt, breakable: false, {
    heading(it.title)
    for (prompt, lines) in it.prompts.zip((6, 3)) {
      block(above: 12pt, below: 0pt, text(9.5pt, weight: "semibold", prompt))
      for _ in range(lines) { writing-line }
    }
    let blank(words) = block(width: 100%, inset: (top: 4pt), stroke: (top: 0.5pt + ink), text(9pt, muted, words))
    block(above: 15mm, grid(
      columns: (2fr, 2fr, 1fr), column-gutter: 7mm, row-gutter: 12mm,
      ..it.signers.map(who => (blank(who + "’s name"), blank("Signature"), blank("Date"))).flatten(),
    ))
  }),
)

#block(above: 0pt, text(12pt, teal, weight: "semibold", report.kind))
#block(above: 10pt, text(if report.subject.len() > 60 { 16pt } else { 26pt }, weight: "semibold", report.subject))
#block(above: 11pt, text(12pt)[#report.end_point · #report.cohort · #report.period])
#block(above: 7pt, text(9.5pt, muted)[Data date #report.data_date · Run #report.run])

#for it in report.blocks { (kinds.at(it.kind))(it) }
