// Times and amounts as people read them, in the browser's language and time zone.

export const clock = (time) => new Date(time).toLocaleTimeString();

/** With the date, unless that is today. */
export function moment(time) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return isToday ? clock(time) : new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function ago(seconds) {
  if (seconds < 10) return "just now";
  return `${seconds < 60 ? `${10 * Math.floor(seconds / 10)} s` : duration(seconds)} ago`;
}

/** Multiplies without the stray digits of binary fractions: 0.07 gives 7, not 7.000000000000001. */
export const scaled = (value, factor) => Number((value * factor).toPrecision(12));

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
