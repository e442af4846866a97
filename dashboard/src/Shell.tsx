import {
  Activity as Pulse,
  Compass,
  FolderInput,
  Inbox as Tray,
  Keyboard,
  GitBranch,
  MessagesSquare,
  Library,
  LogOut,
  Menu,
  MessageCircleQuestion,
  Moon,
  Radar,
  Settings as Cog,
  Sun,
  Waypoints,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { online, watch } from "./data/watch";
import { short } from "./format";
import icon from "./icon.svg";
import { useKeys } from "./keys";
import { MemoryDrawer } from "./memory/Drawer";
import { Place, useLoadedPlace, usePlace } from "./place";
import { go, route, to } from "./route";
import { Activity } from "./activity/Activity";
import { Ask } from "./ask/Ask";
import { Graph } from "./graph/Graph";
import { Impact } from "./impact/Impact";
import { Import } from "./import/Import";
import { Memories } from "./memory/Memories";
import { Sessions } from "./sessions/Sessions";
import { Work } from "./work/Work";
import { Inbox } from "./inbox/Inbox";
import { Settings } from "./settings/Settings";
import { access, canWrite, signOut } from "./access";
import { theme, toggleTheme } from "./theme";
import { Button, Select } from "./ui/controls";
import { Dialog, DialogHost, show, Toasts } from "./ui/dialogs";
import { Empty, Failure, Notice } from "./ui/states";

const SCREENS = [
  { path: "", name: "Work", key: "o", icon: GitBranch, view: Work },
  { path: "sessions", name: "Sessions", key: "e", icon: MessagesSquare, view: Sessions },
  { path: "review", name: "Inbox", key: "r", icon: Tray, view: Inbox },
  { path: "impact", name: "Impact", key: "i", icon: Radar, view: Impact },
  { path: "ask", name: "Ask", key: "a", icon: MessageCircleQuestion, view: Ask },
  { path: "memories", name: "Memories", key: "m", icon: Library, view: Memories },
  { path: "graph", name: "Graph", key: "g", icon: Waypoints, view: Graph },
  { path: "activity", name: "Activity", key: "t", icon: Pulse, view: Activity },
  { path: "import", name: "Import", key: "p", icon: FolderInput, view: Import },
  { path: "settings", name: "Settings", key: "s", icon: Cog, view: Settings },
];
const offered = () => SCREENS.filter(({ path }) => path !== "import" || canWrite());

export function Shell() {
  const { screen, params } = route.use();
  const place = useLoadedPlace();
  const connected = online.use();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(screen);
  const current = offered().find(({ path }) => path === screen);
  useEffect(watch, []);
  useEffect(() => {
    document.title = `${current?.name ?? "Not found"} · Forelore`;
    if (shown.current === screen) return;
    shown.current = screen;
    scrollTo(0, 0);
    (main.current?.querySelector<HTMLElement>("[data-first]") ?? main.current)?.focus({
      preventScroll: true,
    });
  }, [screen]);
  useKeys({
    ...Object.fromEntries(offered().map(({ key, path }) => [`g ${key}`, () => go(to(path))])),
    "?": () => show(<Shortcuts />),
    "/": () => {
      const search = main.current?.querySelector<HTMLElement>("input[type=search]");
      search ? search.focus() : go(to("ask"));
    },
  });
  return (
    <Place.Provider value={place}>
      <button class="skip button" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <Sidebar />
      <main ref={main} tabIndex={-1} class="main">
        {!connected && (
          <Notice tone="warn">
            The server does not answer. This page will catch up when it is back.
          </Notice>
        )}
        <Guarded key={`${screen} ${params.w}`}>
          {current ? (
            <current.view />
          ) : (
            <Empty icon={Compass} title="There is no such page">
              <a href={to("")}>Go to your work</a>
            </Empty>
          )}
        </Guarded>
      </main>
      {params.m && <MemoryDrawer id={params.m} />}
      <DialogHost />
      <Toasts />
    </Place.Provider>
  );
}

function Guarded({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((caught) => console.error(caught));
  return error ? <Failure error={error} retry={retry} /> : <>{children}</>;
}

function Sidebar() {
  const now = route.use();
  const { workspace, workspaces, waiting } = usePlace();
  const [open, setOpen] = useState(false);
  const dark = theme.use() === "dark";
  const caller = access.get();
  const names = new Set([
    ...(workspaces.data?.workspaces.map(({ name }) => name) ?? []),
    ...(workspace ? [workspace] : []),
  ]);
  const total = Object.values(waiting).reduce((sum, one) => sum + one);
  useEffect(() => setOpen(false), [now]);
  return (
    <header class={`sidebar ${open ? "open" : ""}`}>
      <div class="brand">
        <a href={to("")}>
          <img src={icon} alt="" width={26} height={26} />
          Forelore
        </a>
        <Button
          icon={Menu}
          label="Menu"
          quiet
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        />
      </div>
      <div class="sidebar-body">
        <Select
          label="Workspace"
          value={workspace}
          blank="All workspaces"
          options={[...names]}
          onPick={(w) => go(to(now.screen, { w, tab: now.params.tab }))}
        />
        <nav aria-label="Screens">
          {offered().map(({ path, name, icon: Icon }) => (
            <a key={path} href={to(path)} aria-current={path === now.screen ? "page" : undefined}>
              <Icon size={17} />
              {name}
              {path === "review" && total > 0 && <span class="count accent">{short(total)}</span>}
            </a>
          ))}
        </nav>
        <div class="account">
          <span class="grow clip">
            <strong>{caller?.name}</strong>
            {caller?.name !== caller?.role && <small>{caller?.role}</small>}
          </span>
          <Button
            icon={Keyboard}
            label="Keyboard shortcuts"
            quiet
            onClick={() => show(<Shortcuts />)}
          />
          <Button
            icon={dark ? Sun : Moon}
            label={dark ? "Light theme" : "Dark theme"}
            quiet
            onClick={toggleTheme}
          />
          <Button icon={LogOut} label="Sign out" quiet onClick={signOut} />
        </div>
      </div>
    </header>
  );
}

function Shortcuts() {
  const keys = [
    ...offered().map(({ key, name }) => [`g ${key}`, `Go to ${name}`]),
    ["/", "Search, or ask"],
    ["j k", "Next and previous in a list"],
    ["x", "Select"],
    ["n", "New memory"],
    ["1 2 3", "Inbox: decide the selection, or else the current item"],
    ["u", "Inbox: undo the last decision, and then the one before"],
    ["a", "Inbox: select all"],
    ["o", "Inbox: open the current item"],
    ["f", "Inbox: next filter"],
  ];
  return (
    <Dialog title="Keyboard shortcuts">
      <ul class="shortcuts">
        {keys.map(([pressed, meaning]) => (
          <li key={pressed} class="row">
            <span class="grow">{meaning}</span>
            {pressed.split(" ").map((key) => (
              <kbd>{key}</kbd>
            ))}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
