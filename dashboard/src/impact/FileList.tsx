import { SearchX } from "lucide-preact";
import { useQuery } from "../data/queries";
import { count, number } from "../format";
import { useParams } from "../route";
import { Card, Path } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { FileLink, storyOf } from "./links";

export function FileList({ repo }: { repo: string }) {
  const { q, file } = useParams();
  const query = useQuery(
    "list_files",
    { repo, q, limit: 100 },
    { follows: ["checkout"], keep: true },
  );
  return (
    <Loaded query={query} lines={12}>
      {({ files, total_count }) =>
        files.length ? (
          <>
            <ul class="file-list" aria-label="Files">
              {files.map((path) => (
                <li key={path}>
                  <a href={storyOf(repo, path)} aria-current={path === file ? "true" : undefined}>
                    <Path path={path} />
                  </a>
                </li>
              ))}
            </ul>
            {total_count > files.length && (
              <small>
                Showing {files.length} of {number(total_count)}. Type to search them all.
              </small>
            )}
          </>
        ) : (
          <Empty icon={SearchX} title="No file by that name" />
        )
      }
    </Loaded>
  );
}

export function Suggestions({ repo }: { repo: string }) {
  const query = useQuery("hotspots", { repo, limit: 8 }, { follows: ["checkout"] });
  return (
    <Card
      title="Pick a file"
      about="Then narrow it to a symbol or some lines, and say what you are going to do."
    >
      <Loaded query={query} lines={8}>
        {({ files }) =>
          files.length > 0 && (
            <div class="stack tight">
              <h3>The most changed</h3>
              <ul class="lines">
                {files.map(({ path, commits }) => (
                  <li key={path} class="row">
                    <span class="grow">
                      <FileLink repo={repo} path={path} />
                    </span>
                    <small class="nowrap">{count(commits, "commit")}</small>
                  </li>
                ))}
              </ul>
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}
