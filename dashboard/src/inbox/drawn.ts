import { useEffect, useRef, useState } from "preact/hooks";

const STEP = 25;

/**
 * How many items of a long list to draw: more as its `end` comes near, and always some past the
 * cursor. Hundreds of diffs would hold the page up for half a second, and again at each key.
 */
export function useDrawn(cursor: number, total: number) {
  const end = useRef<HTMLDivElement>(null);
  const [wanted, setWanted] = useState(STEP);
  const most = useRef(0);
  // It never shrinks, or the page would jump when the cursor goes back.
  const drawn = (most.current = Math.max(most.current, wanted, cursor + STEP));
  useEffect(() => {
    if (drawn >= total) return;
    const watcher = new IntersectionObserver(
      (seen) => seen.some((one) => one.isIntersecting) && setWanted(drawn + STEP),
      { rootMargin: "1500px" },
    );
    watcher.observe(end.current!);
    return () => watcher.disconnect();
  }, [drawn, total]);
  return { drawn, end };
}
