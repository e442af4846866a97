import { Bookmark } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../data/api";
import { clip, count } from "../format";
import { Badge, Button } from "../ui/controls";
import { show } from "../ui/dialogs";
import { Path, Paths } from "../ui/layout";
import type { Project } from "../work/projects";
import { Item } from "./Item";
import { Promote } from "./Promote";
import { hour, OCCASIONS, tokens } from "./words";

const FOLDED = 420;

interface Props {
  turn: Schemas["Turn"];
  project?: Project;
  /** Whether it can be made a memory from here. */
  canKeep: boolean;
}

export function Turn({ turn, project, canKeep }: Props) {
  const { kind, prompt, answer, replies } = turn;
  const said = [prompt && `User: ${prompt}`, answer && `Agent: ${answer}`].filter(Boolean);
  return (
    <li class={`turn stack tight ${prompt ? "prompted" : ""}`}>
      <time>{hour(turn.at)}</time>
      {prompt ? (
        <Words who="You" text={prompt} />
      ) : (
        <h2 class="muted">
          {kind === "summary"
            ? "The conversation was compacted"
            : replies[0]?.occasion === "start"
              ? "The session starts"
              : "A turn whose prompt was not kept"}
        </h2>
      )}
      {replies.map((reply) => (
        <Reply key={reply.at} reply={reply} project={project} />
      ))}
      {kind === "turn" && !replies.length && (
        <small>
          {turn.replies_known
            ? "Forelore said nothing in this turn."
            : "There is no record of what Forelore said in this turn."}
        </small>
      )}
      {answer && <Words who={kind === "summary" ? "Summary" : "Agent"} text={answer} />}
      {turn.id && (
        <div class="row wrap">
          <div class="grow">
            <Paths label="Edited" paths={turn.edited} />
          </div>
          {turn.promoted ? (
            <Badge icon={Bookmark}>Kept as a memory</Badge>
          ) : (
            said.length > 0 &&
            canKeep && (
              <Button
                icon={Bookmark}
                quiet
                onClick={() =>
                  show(<Promote id={turn.id} project={project} text={said.join("\n\n")} />)
                }
              >
                Keep as a memory
              </Button>
            )
          )}
        </div>
      )}
    </li>
  );
}

function Words({ who, text }: { who: string; text: string }) {
  const [whole, setWhole] = useState(false);
  return (
    <p class={`prose words ${who === "You" ? "prompt" : ""}`}>
      <span class="eyebrow">{who} </span>
      {whole ? text : clip(text, FOLDED)}{" "}
      {text.length > FOLDED && (
        <button class="link" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
    </p>
  );
}

function Reply({ reply, project }: { reply: Schemas["ReplyInfo"]; project?: Project }) {
  const { paths, items } = reply;
  return (
    <div class="card reply">
      <div class="reply-head row wrap">
        <span class="grow">
          <strong>{OCCASIONS[reply.occasion] ?? "After a tool"}</strong>{" "}
          {paths.length > 0 && <Path path={paths[0]} />}
          {paths.length > 1 && ` and ${count(paths.length - 1, "other file")}`}
          {reply.to_subagent && ", to a sub-agent"}
        </span>
        <small title={count(reply.bytes, "byte")}>
          about {tokens(reply.bytes)} tokens · {reply.seconds.toFixed(2)} s
        </small>
      </div>
      <ul>
        {items.map((item, at) => (
          <Item
            key={item.id}
            item={item}
            project={project}
            heads={item.heading !== items[at - 1]?.heading}
          />
        ))}
      </ul>
    </div>
  );
}
