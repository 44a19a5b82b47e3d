// Timestamps have more digits than a double, and `Math` does not take a BigInt.

/** Return the least and the greatest of some integers, which may be strings of digits. */
export function extent(values) {
  let [min, max] = [BigInt(values[0]), BigInt(values[0])];
  for (const value of values.map(BigInt)) {
    if (value < min) min = value;
    if (value > max) max = value;
  }
  return [min, max];
}
