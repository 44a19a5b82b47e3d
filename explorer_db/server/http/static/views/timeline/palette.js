// The theme's colours, as a canvas needs them.

const PLAIN = "font background surface tint border text muted accent warning".split(" ");

/** Return the colours. A ramp has nine, for a bin that is one to nine ninths full. */
export function palette() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const colours = Object.fromEntries(PLAIN.map((name) => [name, read(name)]));
  const mix = (colour, share) => `color-mix(in srgb, ${colour} ${share}%, ${colours.surface})`;
  const ramp = (colour, least, most) =>
    Array.from({ length: 9 }, (_, at) => mix(colour, least + ((most - least) * at) / 8));
  return {
    ...colours,
    ramps: Array.from({ length: 8 }, (_, at) => ramp(read(`series-${at + 1}`), 38, 72)),
    dense: ramp(read("series-8"), 60, 90),
    faded: ramp(read("series-8"), 24, 42),
    found: ramp("#f2711c", 65, 90),
    wait: mix(colours.muted, 70),
    edge: `color-mix(in srgb, ${colours.surface} 55%, transparent)`,
  };
}
