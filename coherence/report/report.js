// Draws the report's boards and charts from the data that their elements carry.

for (const place of document.querySelectorAll("div.board")) {
  const shadow = place.attachShadow({ mode: "open" });
  shadow.append(document.getElementById("board").content.cloneNode(true));
  new Board(shadow.querySelector(".root")).show(JSON.parse(place.dataset.content));
}

function drawCharts() {
  const { color, fontFamily } = getComputedStyle(document.body);
  const axis = { gridcolor: "rgba(128, 136, 150, 0.25)", zerolinecolor: "rgba(128, 136, 150, 0.5)" };
  const clear = "rgba(0, 0, 0, 0)";
  const theme = { font: { color, family: fontFamily }, paper_bgcolor: clear, plot_bgcolor: clear, xaxis: axis, yaxis: axis };
  for (const place of document.querySelectorAll("div.chart")) {
    const { data, layout } = JSON.parse(place.dataset.content);
    const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "resetScale2d"]], toImageButtonOptions: { format: "svg" } };
    place.style.height = `${layout.height ?? 450}px`;
    Plotly.react(place, data, { ...layout, template: { layout: theme } }, config);
  }
}

drawCharts();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
