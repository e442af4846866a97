import { BellOff, Check } from "lucide-preact";
import { isOwner } from "../access";
import { call, type Schemas } from "../data/api";
import { capital, percent } from "../format";
import { here, to } from "../route";
import { Badge, Button } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { keyOf, type Project } from "../work/projects";
import { SOURCES } from "./words";

type Info = Schemas["ItemInfo"];

/** One thing that was said, in the agent's own text, beside why. With `heads`, its heading too. */
export function Item({ item, project, heads }: { item: Info; project?: Project; heads: boolean }) {
  return (
    <li class={`item ${item.muted ? "muted-item" : ""}`}>
      <div class="said">
        {item.text ? (
          <pre>
            {heads && item.heading && <span class="muted">{item.heading + "\n"}</span>}
            {item.text}
          </pre>
        ) : (
          <p class="muted">
            {item.source === "answer"
              ? "The answer is in the agent’s own transcript, and is not kept here."
              : "This quoted something that has since been erased."}
          </p>
        )}
      </div>
      <div class="grounds">
        <div class="row wrap">
          <strong>{SOURCES[item.source]}</strong>
          <Outcome item={item} />
          <span class="grow" />
          {item.mutable && isOwner() && <Mute item={item} />}
        </div>
        {item.why && <p>{item.why}</p>}
        {item.muted && <p class="doubt">No longer said {item.mutable}.</p>}
        <Evidence item={item} project={project} />
      </div>
    </li>
  );
}

function Outcome({ item: { followed, followed_means } }: { item: Info }) {
  if (followed === null) return null;
  return (
    <span title={`${followed ? "" : "It would count if: "}${capital(followed_means)}`}>
      {followed ? (
        <Badge tone="good" icon={Check}>
          Acted on
        </Badge>
      ) : (
        <Badge>No action seen</Badge>
      )}
    </span>
  );
}

function Mute({ item: { id, muted, mutable } }: { item: Info }) {
  const mute = () => call("mute_advice", { item_id: id });
  const unmute = () => call("mute_advice", { item_id: id, undo: true });
  const toggle = () =>
    muted
      ? attempt(unmute, "It may be said again")
      : attempt(mute, `No longer said ${mutable}`, unmute);
  return (
    <Button icon={muted ? undefined : BellOff} quiet onClick={toggle}>
      {muted ? "Say it again" : "Not useful"}
    </Button>
  );
}

function Evidence({ item, project }: { item: Info; project?: Project }) {
  const { commits, chance, followed, followed_means, memory_id, session_id, file, source } = item;
  const links = [
    memory_id && (
      <a href={here({ m: memory_id })}>
        {source === "memory" ? "The memory" : "The note"}
        {item.memory_ended && ", which has ended since"}
      </a>
    ),
    session_id && <a href={to("sessions", { id: session_id })}>That session</a>,
    source.startsWith("rule") && project && (
      <a href={to("", { project: keyOf(project) })}>Edit the rules</a>
    ),
    file && project?.repo && (
      <a href={to("impact", { repo: project.repo, file })}>The file’s story</a>
    ),
  ].filter(Boolean);
  const hasMore = commits.length > 0 || followed !== null;
  return (
    <>
      {links.length > 0 && <span class="byline">{links}</span>}
      {hasMore && (
        <details>
          <summary>Evidence</summary>
          <ul class="stack tight">
            {commits.map(({ commit, date, subject, body }) => (
              <li key={commit}>
                <code>{commit.slice(0, 8)}</code> {subject} <span class="muted nowrap">{date}</span>
                {body && <p class="prose muted">{body}</p>}
              </li>
            ))}
            {chance !== null && <li>Its chance of helping was put at {percent(chance)}.</li>}
            {followed !== null && (
              <li>
                {followed
                  ? `Acted on: ${followed_means}.`
                  : `It would count as acted on if ${followed_means}.`}
              </li>
            )}
          </ul>
        </details>
      )}
    </>
  );
}
