// What a reader is given, as `reader_content` writes it. The switch chooses between the two styles.
function buildReader(choose) {
  const text = make("div", "");
  const why = make("div", "muted");
  const styles = {
    omit: button(() => choose("omit"), "Leave doubtful claims out", "Leave out"),
    mark: button(() => choose("mark"), "Keep doubtful claims, and mark them as unverified", "Mark"),
  };
  let painted;

  function paint(content, alpha, doubtful) {
    for (const [style, element] of Object.entries(styles)) element.ariaPressed = style === doubtful;
    const reading = content.readings.find((each) => each.since <= alpha && alpha < each.until)?.[doubtful];
    // The server has escaped the text, as for `typeset`.
    const html = reading?.lines.map((place) => content.lines[place]).join("\n") ?? "";
    if (html !== painted) text.innerHTML = painted = html;
    const legend = text.querySelector("mark") ? "What is highlighted is unverified. " : "";
    setText(why, legend + (reading?.why ?? "This answer is long, so it is written out once α rests."));
  }

  const tools = [make("div", "switch", ...Object.values(styles))];
  return { element: panelOf("What the reader sees", tools, make("div", "list after", text, why)), paint };
}
