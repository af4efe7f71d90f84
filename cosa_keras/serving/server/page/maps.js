// One word's attention, as a layer over the photo and in words.

// Red, green, blue and opacity at each strength: what got no attention is darkened.
const STOPS = [[0, [0, 0, 30, 190]], [0.6, [255, 90, 0, 70]], [1, [255, 210, 0, 45]]];
const BOX_PIXELS = 256;
const PLACES = [
  ["top left", "top", "top right"],
  ["left", "middle", "right"],
  ["bottom left", "bottom", "bottom right"],
];

function colour(strength) {
  const [[from, low], [to, high]] = strength < STOPS[1][0] ? STOPS : STOPS.slice(1);
  return low.map((x, n) => x + (high[n] - x) * (strength - from) / (to - from));
}

// A grid gets a pixel for each region, which the browser smooths as it enlarges them.
export function draw(canvas, weights, boxes, grid) {
  const side = canvas.width = canvas.height = grid || BOX_PIXELS;
  const pen = canvas.getContext("2d"), peak = Math.max(...weights) || 1;
  const paint = (box, strength) => {
    const [left, top, right, bottom] = box.map(x => Math.round(x * side));
    const [red, green, blue, opacity] = colour(strength);
    pen.fillStyle = `rgba(${red}, ${green}, ${blue}, ${opacity / 255})`;
    pen.clearRect(left, top, right - left, bottom - top);
    pen.fillRect(left, top, right - left, bottom - top);
  };
  paint([0, 0, 1, 1], 0);
  // The stronger box wins where two overlap.
  for (const region of [...weights.keys()].sort((a, b) => weights[a] - weights[b])) {
    paint(boxes[region], weights[region] / peak);
  }
}

export function describe(weights, boxes) {
  const peak = Math.max(...weights);
  const [left, top, right, bottom] = boxes[weights.indexOf(peak)];
  const third = x => Math.max(0, Math.min(2, Math.floor(3 * x)));
  const isWhole = (right - left) * (bottom - top) > 0.9;
  const place = isWhole ? "whole photo" : PLACES[third((top + bottom) / 2)][third((left + right) / 2)];
  return `looked most at the ${place}, with ${Math.round(100 * peak)}% of its attention`;
}
