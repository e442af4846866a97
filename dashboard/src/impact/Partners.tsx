import { EyeOff } from "lucide-preact";
import { capital, percent } from "../format";
import { MemoryLink } from "../memory/parts";
import { Badge } from "../ui/controls";
import { Card, Meter } from "../ui/layout";
import { Some } from "../ui/Some";
import { Commit } from "./Commits";
import type { Impact } from "./Evidence";
import { FileLink, LEVELS } from "./links";

export const MOST_PARTNERS = 20;
const FEWEST_SHOWN = 3;

export function Partners({
  repo,
  subject,
  found,
}: {
  repo: string;
  subject: string;
  found: Impact;
}) {
  const { files } = found;
  const likely = files.filter(({ level }) => level !== "Low").length;
  const cut = files.length === MOST_PARTNERS ? `, for the ${MOST_PARTNERS} likeliest` : "";
  return (
    <Card
      title={`Changes with ${subject}`}
      about={
        files.length
          ? `The chance that a file needs changing too${cut}`
          : "History ties no other file to it."
      }
    >
      {files.length > 0 && (
        <Some name="partners" items={files} first={Math.max(FEWEST_SHOWN, likely)}>
          {(shown) => (
            <ul class="lines">
              {shown.map((partner) => (
                <Partner key={partner.path} repo={repo} partner={partner} subject={subject} />
              ))}
            </ul>
          )}
        </Some>
      )}
    </Card>
  );
}

function Partner({
  repo,
  partner,
  subject,
}: {
  repo: string;
  partner: Impact["files"][number];
  subject: string;
}) {
  const { path, probability, level, hidden, together, of, examples, notes, weak, reason } = partner;
  const isCounted = reason.startsWith("together");
  const brief = reason.replace(/, counting only those to .*/, () => ` to ${subject}`);
  const why = capital(brief) + (hidden ? ", though neither imports or calls the other" : "");
  return (
    <li class="stack">
      <div class="row wrap">
        <span class="partner row wrap">
          <FileLink repo={repo} path={path} />
          {hidden && (
            <Badge tone="info" icon={EyeOff}>
              Hidden coupling
            </Badge>
          )}
          {weak && <Badge>Never together</Badge>}
        </span>
        <span class="row">
          <Badge tone={LEVELS[level]}>{level}</Badge>
          <Meter share={probability} tone={LEVELS[level]} />
          <strong class="figure">{percent(probability)}</strong>
        </span>
      </div>
      {examples.length ? (
        <details>
          <summary>{why}</summary>
          <div class="examples">
            {examples.map((example) => (
              <Commit key={example.commit} of={example} />
            ))}
            {(together > examples.length || !isCounted) && (
              <small>
                Showing {examples.length} of the {together} commits that changed both
                {!isCounted && `, out of ${of}`}.
              </small>
            )}
          </div>
        </details>
      ) : (
        <small>{why}</small>
      )}
      {level !== "Low" && notes.length > 0 && (
        <Some name={`notes on ${path}`} items={notes} first={2}>
          {(shown) =>
            shown.map((memory) => (
              <div key={memory.id} class="aside">
                <MemoryLink memory={memory} />
              </div>
            ))
          }
        </Some>
      )}
    </li>
  );
}
