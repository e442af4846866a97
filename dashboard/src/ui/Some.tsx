import type { ComponentChildren } from "preact";
import { number } from "../format";
import { change, useParams } from "../route";
import "./some.css";

interface Props<T> {
  /** Under which the URL's `more` says that it is open. */
  name: string;
  items: T[];
  /** How many to show until it is opened. */
  first: number;
  /** How many there are, if the server has sent only some. */
  total?: number;
  /** Where the others are. */
  rest?: ComponentChildren;
  children: (shown: T[]) => ComponentChildren;
}

/** The start of a list, which always says how much of it that is. */
export function Some<T>({ name, items, first, total = items.length, rest, children }: Props<T>) {
  const open = useParams().more?.split("\n") ?? [];
  const isOpen = open.includes(name);
  // A button for one more row would take that row's place.
  const folds = items.length > first + 1;
  const shown = folds && !isOpen ? items.slice(0, first) : items;
  const others = isOpen ? open.filter((one) => one !== name) : [...open, name];
  return (
    <>
      {children(shown)}
      {(folds || total > shown.length) && (
        <small class="row wrap cut">
          <span>
            Showing {number(shown.length)} of {number(total)}.{" "}
            {shown.length === items.length && total > items.length && rest}
          </span>
          {folds && (
            <button
              type="button"
              aria-expanded={isOpen}
              onClick={() => change({ more: others.join("\n") }, true)}
            >
              {isOpen ? "Show fewer" : `Show ${number(items.length - first)} more`}
            </button>
          )}
        </small>
      )}
    </>
  );
}
