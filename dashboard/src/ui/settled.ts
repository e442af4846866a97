import { useEffect, useState } from "preact/hooks";

/** A value once it has stood still for a while, so that passing ones start no slow work. */
export function useSettled<T>(value: T, ms: number, initial = value) {
  const [settled, setSettled] = useState(initial);
  const key = JSON.stringify(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [key]);
  return settled;
}
