import { List, RotateCw, Waypoints } from "lucide-preact";
import { memories, number } from "../format";
import { usePlace } from "../place";
import { change, useParams } from "../route";
import { Button, Filter, Search, Select } from "../ui/controls";
import { Page } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Explorer } from "./Explorer";
import { NODE_KINDS } from "./model";
import { usePicture, useSelection } from "./queries";
import "./graph.css";

const SIZES = { 3000: "Newest 3,000", 20000: "Newest 20,000" };

export function Graph() {
  const { repos } = usePlace();
  const { q, node, repo, size = "", view, hide = "" } = useParams();
  const limit = Object.hasOwn(SIZES, size) ? Number(size) : 300;
  const selection = useSelection();
  const picture = usePicture(limit, selection.ended);
  const hidden = hide.split(",").filter(Boolean);
  const toggle = (kind: string) =>
    change({
      hide: (hidden.includes(kind)
        ? hidden.filter((other) => other !== kind)
        : [...hidden, kind]
      ).join(),
    });
  const { truncated, memories: total = 0, code_left_out, warnings = [] } = picture.data ?? {};
  const parts = [
    truncated && `the newest ${number(limit)} of ${memories(total)}`,
    code_left_out && "the most connected code",
  ].filter(Boolean);
  return (
    <Page
      fill
      title="Graph"
      about={
        parts.length
          ? `Drawn: ${parts.join(", and ")}. Search finds the rest.`
          : "How memories, people, services and code hang together."
      }
      actions={
        <>
          <Select
            label="Repository"
            blank="All repositories"
            value={repo}
            options={repos.map(({ name }) => name)}
            onPick={(repo) => change({ repo, node: null, to: null, focus: null })}
          />
          <Filter param="size" label="How many memories" blank="Newest 300" options={SIZES} />
          <Button
            icon={view ? Waypoints : List}
            onClick={() => change({ view: view ? null : "list" })}
          >
            {view ? "Show as graph" : "Show as list"}
          </Button>
          <Button icon={RotateCw} label="Load again" onClick={picture.reload} />
        </>
      }
    >
      <div class="toolbar">
        <Search label="Search the graph" />
        {Object.entries(NODE_KINDS).map(([kind, name]) => (
          <Button key={kind} aria-pressed={!hidden.includes(kind)} onClick={() => toggle(kind)}>
            <span class={`dot ${kind}`} />
            {name}
          </Button>
        ))}
      </div>
      {warnings.map((warning) => (
        <Notice tone="warn">{warning}</Notice>
      ))}
      {picture.lacksCode && (
        <Notice>Reading the code. It joins the graph when that is done.</Notice>
      )}
      <Loaded query={{ ...picture, data: picture.model }} lines={10}>
        {(model) =>
          model.nodes.length || picture.lacksCode || q || node ? (
            <Explorer picture={model} selection={selection} hidden={hidden} />
          ) : (
            <Empty icon={Waypoints} title="Nothing to draw yet">
              Memories appear here with the people, services, files and symbols that they name.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
