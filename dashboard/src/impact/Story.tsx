import { ListChecks } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { change, here, useParams } from "../route";
import { useSettled } from "../ui/settled";
import { AgentText } from "./AgentText";
import { Evidence } from "./Evidence";
import type { Source, Spot } from "./spot";

const TYPING_MS = 400;
const PICKING_MS = 200;
/** History reads no more of a task. */
const LONGEST_TASK = 1000;

export interface Question {
  repo: string;
  source: Source;
  spot: Spot | null;
  task?: string;
}

export function Story({ repo, source, spot: picked }: Omit<Question, "task">) {
  const { task, view } = useParams();
  const spot = useSettled(picked, PICKING_MS);
  const isReadable = !["folder", "link", "unreadable"].includes(source.state);
  const asAgent = view === "agent" && isReadable;
  const View = asAgent ? AgentText : Evidence;
  return (
    <>
      <Task />
      {isReadable && (
        <nav class="switch" aria-label="Views of the story">
          <a href={here({ view: null })} aria-current={asAgent ? undefined : "true"}>
            The evidence
          </a>
          <a href={here({ view: "agent" })} aria-current={asAgent ? "true" : undefined}>
            As the agent gets it
          </a>
        </nav>
      )}
      <View repo={repo} source={source} spot={spot} task={task?.trim() || undefined} />
    </>
  );
}

function Task() {
  const saved = useParams().task ?? "";
  const [text, setText] = useState(saved);
  const sent = useRef(saved);
  const timer = useRef(0);
  useEffect(() => void (saved !== sent.current && setText((sent.current = saved))), [saved]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function send(task: string) {
    clearTimeout(timer.current);
    if (task !== sent.current) change({ task: (sent.current = task) }, !!saved);
  }
  return (
    <div class="search task">
      <ListChecks size={16} />
      <input
        aria-label="Task"
        placeholder="What are you going to do here?"
        maxLength={LONGEST_TASK}
        value={text}
        onInput={({ currentTarget: { value } }) => {
          setText(value);
          clearTimeout(timer.current);
          timer.current = setTimeout(() => send(value), TYPING_MS);
        }}
        onKeyDown={(event) => event.key === "Enter" && send(text)}
        onBlur={() => send(text)}
      />
    </div>
  );
}
