import { Card } from "../ui/layout";
import { Some } from "../ui/Some";
import type { Impact } from "./Evidence";
import { FileLink } from "./links";

/** A symbol's callers, or the files that import or call a file. */
export function Users({ repo, found: { symbol, dependents } }: { repo: string; found: Impact }) {
  const users = symbol?.callers ?? dependents?.map((path) => ({ path })) ?? [];
  if (!users.length) return null;
  return (
    <Card
      title={symbol ? `Calls to ${symbol.symbol.split(".").at(-1)}` : "Imported or called by"}
      about={symbol?.truncated && "There may be more than these."}
    >
      <Some<Partial<NonNullable<typeof symbol>["callers"][number]> & { path: string }>
        name="users"
        items={users}
        first={6}
      >
        {(shown) => (
          <ul class="users">
            {shown.map(({ path, line, symbol, guess }) => (
              <li class="row wrap">
                <FileLink repo={repo} path={path} line={line} />
                <small>
                  {symbol}
                  {guess && " (by name only)"}
                </small>
              </li>
            ))}
          </ul>
        )}
      </Some>
    </Card>
  );
}
