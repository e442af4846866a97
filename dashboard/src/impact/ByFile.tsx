/** A file beside its story: picking the file, the lines and the task. */
import { FileX } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { useQuery } from "../data/queries";
import { change, useParams } from "../route";
import { Search } from "../ui/controls";
import { toast } from "../ui/dialogs";
import { Path } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { FileList, Suggestions } from "./FileList";
import { SourceView } from "./SourceView";
import { findSpot, type Source } from "./spot";
import { SpotFields } from "./SpotFields";
import { Story } from "./Story";

export function ByFile({ repo }: { repo: string }) {
  const { q, file, symbol, lines } = useParams();
  const query = useQuery("read_source", file ? { repo, file } : null, {
    follows: ["store", "checkout"],
  });
  const source = query.data?.state === "moved" ? undefined : query.data;
  const found = source?.state === "text" ? findSpot(source, symbol, lines) : null;
  const spot = typeof found === "string" ? null : found;
  useFollowing(query.data, typeof found === "string" ? found : "");
  const isGone = source?.state === "gone";
  return (
    <div class="story">
      <div class="card story-file">
        <Search label="Find a file" />
        {q || !file || isGone || query.error ? (
          <FileList repo={repo} />
        ) : (
          <>
            <h2>
              <Path path={file} />
            </h2>
            <Loaded query={{ ...query, data: source }} lines={12}>
              {(source) =>
                source.lines.length ? (
                  <>
                    <SpotFields source={source} spot={spot} />
                    <SourceView key={source.path} source={source} range={spot?.range} />
                  </>
                ) : (
                  <Empty icon={FileX} title="No lines to show">
                    {source.reason || "The file is empty."}
                  </Empty>
                )
              }
            </Loaded>
          </>
        )}
      </div>
      <div class="stack">
        {file ? (
          <Loaded query={{ ...query, data: source }} lines={9}>
            {(source) =>
              isGone ? (
                <Empty icon={FileX} title="There is no such file">
                  {source.reason}
                </Empty>
              ) : (
                <Story key={source.path} repo={repo} source={source} spot={spot} />
              )
            }
          </Loaded>
        ) : (
          <Suggestions repo={repo} />
        )}
      </div>
    </div>
  );
}

/** The URL follows a file that was renamed, and lets go of a spot that the file has lost. */
function useFollowing(source: Source | undefined, lost: string) {
  useEffect(() => {
    if (source?.state === "moved") {
      toast(source.reason);
      change({ file: source.path }, true);
    } else if (lost) {
      toast(lost);
      change({ symbol: null, lines: null }, true);
    }
  }, [source, lost]);
}
