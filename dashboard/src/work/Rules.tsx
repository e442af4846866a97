import { ArrowDown, ArrowUp, Pencil, Pin, Share2, X } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isLocal, isOwner } from "../access";
import { call, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { clip, date } from "../format";
import { useAudience } from "../memory/audience";
import { Share } from "../memory/Share";
import { here, to } from "../route";
import { Promote } from "../sessions/Promote";
import { Audience, Audiences } from "../ui/Audience";
import { Badge, Button } from "../ui/controls";
import { attempt, FormDialog, show, toast } from "../ui/dialogs";
import { Check, Field } from "../ui/forms";
import { Card, Path } from "../ui/layout";
import { Notice } from "../ui/states";
import type { Project } from "./projects";

type Work = Result<"get_project">;
type Rule = NonNullable<Work["private"]>["rules"][number];

const FIRST = 12;

export function Rules({ project, work }: { project: Project; work: Work }) {
  const [all, setAll] = useState(false);
  const rules = work.private?.rules ?? [];
  const shown = all ? rules : rules.slice(0, FIRST);
  // A browser takes the focus from a row that is moved, and one may want to move it again.
  const moving = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    moving.current?.focus();
    moving.current = null;
  }, [rules.map(({ id }) => id).join()]);
  function move(rule: Rule, by: number) {
    const place = rules.indexOf(rule) + by;
    if (!rules[place]) return;
    if (place >= FIRST) setAll(true);
    moving.current = document.activeElement as HTMLElement;
    return attempt(() => put(rules, rule, place));
  }
  return (
    <Card title="Standing rules" about="Every session opens with these, in this order">
      {rules.length + work.shared_rules.length > 0 ? (
        <ol class="lines rules" aria-label="Standing rules">
          {shown.map((rule) => (
            <Row key={rule.id} project={project} rule={rule} rules={rules} move={move} />
          ))}
          {shown.length < rules.length && (
            <li>
              <Button quiet onClick={() => setAll(true)}>
                Show {rules.length - shown.length} more
              </Button>
            </li>
          )}
          {work.shared_rules.map(({ path, text }) => (
            <li key={path} class="stack">
              <p>{clip(text, 400)}</p>
              <span class="memory-meta">
                <Audience who="repository" />
                <span class="muted">
                  To change it, edit <Path path={path} />
                </span>
              </span>
            </li>
          ))}
        </ol>
      ) : (
        isLocal() && (
          <p class="muted">
            None yet. Tell your agent one, as in “From now on, use pnpm”, and it is kept here.
          </p>
        )
      )}
      {!isLocal() && (
        <p class="muted">
          Each person’s own rules stay on their machine, where <code>forelore dashboard</code> shows
          them.
        </p>
      )}
    </Card>
  );
}

interface RowProps {
  project: Project;
  rule: Rule;
  rules: Rule[];
  move: (rule: Rule, by: number) => unknown;
}

function Row({ project, rule, rules, move }: RowProps) {
  const rival = rules.find(({ id }) => id === rule.may_contradict);
  const [isFirst, isLast] = [rules[0] === rule, rules.at(-1) === rule];
  return (
    <li class="row top wrap">
      <div class="grow stack tight">
        <p>{rule.text}</p>
        {rival && <small class="doubt">It may contradict “{clip(rival.text, 120)}”</small>}
        <span class="memory-meta">
          {rule.memory_id ? (
            <Promoted id={rule.memory_id} project={project} />
          ) : (
            <Audience who="me" />
          )}
          {!rule.in_brief && <Badge tone="warn">No room in the brief</Badge>}
          <span class="byline">
            <a href={to("sessions", { id: rule.session_id })}>Said on {date(rule.said_at)}</a>
          </span>
        </span>
      </div>
      {isOwner() && (
        <div class="row actions">
          {rules.length > 1 && (
            <>
              <Button
                icon={ArrowUp}
                label="Move up"
                quiet
                aria-disabled={isFirst}
                onClick={() => move(rule, -1)}
              />
              <Button
                icon={ArrowDown}
                label="Move down"
                quiet
                aria-disabled={isLast}
                onClick={() => move(rule, 1)}
              />
            </>
          )}
          <Button
            icon={Pencil}
            label="Edit"
            quiet
            onClick={() => show(<Edit rule={rule} rules={rules} />)}
          />
          {!rule.memory_id && !project.server && (
            <Button
              icon={Pin}
              label="Make a pinned memory"
              quiet
              onClick={() => show(<Promote id={rule.id} project={project} text={rule.text} />)}
            />
          )}
          {project.repo && project.root && !project.server && (
            <Button
              icon={Share2}
              label="Share with the repository"
              quiet
              onClick={() => show(<Share id={rule.id} home={project.repo} />)}
            />
          )}
          <Button
            icon={X}
            label="Drop"
            quiet
            onClick={() =>
              rule.memory_id ? show(<Drop rule={rule} />) : attempt(() => drop(rule))
            }
          />
        </div>
      )}
    </li>
  );
}

function Promoted({ id, project }: { id: string; project: Project }) {
  const { who } = useAudience(id);
  // One that this store lacks is on the team's server, or has been erased.
  const otherwise = project.server ? "team" : "me";
  return (
    <>
      <Audiences who={who ?? [otherwise]} brief />
      {who && <a href={here({ m: id })}>Its memory</a>}
    </>
  );
}

function put(rules: Rule[], rule: Rule, place: number) {
  const others = rules.map(({ id }) => id).filter((id) => id !== rule.id);
  return call("order_rules", { rule_ids: others.toSpliced(place, 0, rule.id) });
}

async function drop({ id, memory_id }: Rule, withMemory = false) {
  if (withMemory) await call("retire", { memory_id, reason: "its standing rule was dropped" });
  await call("drop_rule", { rule_id: id });
  async function undo() {
    await call("drop_rule", { rule_id: id, undo: true });
    if (withMemory) await call("undo", { memory_id });
  }
  toast("Dropped the rule", { undo });
}

/** Left alone, its pinned memory would go on saying it. */
function Drop({ rule }: { rule: Rule }) {
  const { who } = useAudience(rule.memory_id);
  const memory = useQuery("get_memory", who ? { memory_id: rule.memory_id } : null).data;
  return (
    <FormDialog title="Drop this rule?" submit="Drop" onSubmit={({ too }) => drop(rule, !!too)}>
      <ul class="quotes">
        <li>{rule.text}</li>
      </ul>
      {memory?.valid_to === null && (
        <div class="row wrap">
          <Check name="too" label="Also retire the pinned memory that says it" checked />
          <Audiences who={who} brief />
        </div>
      )}
    </FormDialog>
  );
}

function Edit({ rule, rules }: { rule: Rule; rules: Rule[] }) {
  const place = rules.indexOf(rule);
  async function save({ text, position = "" }: Record<string, string>) {
    const reword = (text: string) => call("edit_rule", { rule_id: rule.id, text });
    const wanted = position ? Number(position) - 1 : place;
    if (text !== rule.text) await reword(text);
    if (wanted !== place) await put(rules, rule, wanted);
    async function undo() {
      if (text !== rule.text) await reword(rule.text);
      if (wanted !== place) await put(rules, rule, place);
    }
    toast("Saved the rule", { undo });
  }
  return (
    <FormDialog title="Edit the rule" submit="Save" onSubmit={save}>
      <Field label="Text">
        <textarea name="text" rows={3} maxLength={600} required defaultValue={rule.text} />
      </Field>
      {rules.length > 1 && (
        <Field label="Position" hint="Where a brief has no room for all, the first ones are told.">
          <input
            name="position"
            type="number"
            min={1}
            max={rules.length}
            defaultValue={place + 1}
          />
        </Field>
      )}
      {rule.memory_id && <Notice>Its pinned memory gets the new text too.</Notice>}
    </FormDialog>
  );
}
