// Figures as people read them.

const short = (value) =>
  value.toLocaleString("en", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

// Steps are [the least value, what to divide by, the unit], largest first. Figures that are
// to be compared take the unit that suits `like`.
const scaled = (...steps) => (value, like = value) => {
  if (value == null) return "–";
  const [, size, unit] = steps.find(([least]) => Math.abs(like) >= least) ?? steps.at(-1);
  return `${short(value / size)}\u00a0${unit}`;
};

export const size = scaled([1e12, 1e12, "TB"], [1e9, 1e9, "GB"], [1e6, 1e6, "MB"], [1e3, 1e3, "kB"], [0, 1, "B"]);
export const time = scaled([7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"], [0, 1e-3, "ms"]);
export const energy = scaled([3.6e6, 3.6e6, "kWh"], [3600, 3600, "Wh"], [0.1, 1, "J"], [1e-9, 1e-3, "mJ"], [0, Infinity, "J"]);
export const power = (watts) => `${watts.toFixed(1)}\u00a0W`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const count = (number) => (number == null ? "–" : number.toLocaleString("en"));
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const moment = (agoS) => new Date(Date.now() - 1000 * agoS);
export const clock = (agoS) => moment(agoS).toLocaleTimeString([], { hourCycle: "h23" });
