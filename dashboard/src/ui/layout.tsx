import type { ComponentChildren } from "preact";
import { clock } from "../clock";
import { ago, moment, percent } from "../format";
import type { Tone } from "./controls";

interface Titled {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** With `fill`, the page is as tall as the window and its last part scrolls. */
export function Page({
  title,
  about,
  actions,
  back,
  fill,
  children,
}: Titled & { back?: ComponentChildren; fill?: boolean }) {
  return (
    <div class={`page ${fill ? "fill" : ""}`}>
      {back && <div class="back">{back}</div>}
      <div class="page-head">
        <div class="grow">
          <h1>{title}</h1>
          <p class="muted">{about}</p>
        </div>
        {actions && <div class="row wrap">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

export function Card({ title, about, actions, children }: Titled) {
  return (
    <section class="card stack">
      <div class="card-head">
        <div class="grow">
          <h2>{title}</h2>
          {about && <small>{about}</small>}
        </div>
        {actions}
      </div>
      {children}
    </section>
  );
}

export function Stat({
  label,
  value,
  note,
  href,
}: {
  label: string;
  value?: string;
  note?: string;
  href?: string;
}) {
  const body = (
    <>
      <span class="muted">{label}</span>
      <strong>{value ?? "–"}</strong>
      <small>{note ?? "\u00a0"}</small>
    </>
  );
  return href ? (
    <a class="card stat" href={href}>
      {body}
    </a>
  ) : (
    <div class="card stat">{body}</div>
  );
}

/** It repeats a figure that stands beside it, so screen readers skip it. */
export function Meter({ share, tone = "accent" }: { share: number; tone?: Tone }) {
  return (
    <span class={`meter ${tone}`} aria-hidden="true">
      <span style={{ width: percent(Math.max(0, Math.min(1, share))) }} />
    </span>
  );
}

export function Time({ at }: { at: number }) {
  clock.use();
  return (
    <time title={moment(at)} dateTime={new Date(at * 1000).toJSON()}>
      {ago(at)}
    </time>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** A column with an empty heading holds actions; one whose heading starts with # holds figures. */
export function Table({
  label,
  columns,
  rows,
  stacks,
}: {
  label: string;
  /** On a phone each row becomes a block, so that its buttons stay on screen. */
  stacks?: boolean;
  columns: string[];
  rows: ComponentChildren[][];
}) {
  const kind = (column: string) => (!column || column.startsWith("#") ? "figure" : undefined);
  return (
    <div class={stacks ? "table stacks" : "table"} role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th scope="col" class={kind(column)}>
                {column.replace(/^#/, "") || <span class="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <tr>
              {cells.map((cell, at) => (
                <td
                  class={kind(columns[at])}
                  data-column={stacks && at ? columns[at].replace(/^#/, "") : undefined}
                >
                  {stacks ? <div>{cell}</div> : cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Path({ path }: { path: string }) {
  const cut = path.lastIndexOf("/") + 1;
  return (
    <span class="path">
      <span>
        {path
          .slice(0, cut)
          .split(/(?<=\/)/)
          .map((folder) => [folder, <wbr />])}
      </span>
      {path.slice(cut)}
    </span>
  );
}

const MOST_PATHS = 8;

export function Paths({ paths, label }: { paths: string[]; label?: string }) {
  if (!paths.length) return null;
  return (
    <div class="paths">
      {label && <small>{label}</small>}
      {paths.slice(0, MOST_PATHS).map((path) => (
        <Path key={path} path={path} />
      ))}
      {paths.length > MOST_PATHS && <small>and {paths.length - MOST_PATHS} more</small>}
    </div>
  );
}
