import { DatabaseBackup } from "lucide-preact";
import { call } from "../data/api";
import { useQuery } from "../data/queries";
import { bytes, moment } from "../format";
import { Button } from "../ui/controls";
import { attempt, FormDialog, show, toast } from "../ui/dialogs";
import { Card, Path, Table } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";

export function Backups() {
  const restore = (path: string, made: number) =>
    show(
      <FormDialog
        title="Restore this backup?"
        submit="Restore"
        danger
        onSubmit={async () => {
          await call("restore", { path, confirmed: true });
          toast("Restored");
        }}
      >
        <p>
          The store goes back to {moment(made)}. What it holds now is backed up first, and what was
          erased stays erased.
        </p>
      </FormDialog>,
    );
  return (
    <Card
      title="Backups"
      about="Each is a checked copy of the whole store, under the same key."
      actions={
        <Button
          primary
          icon={DatabaseBackup}
          onClick={() => attempt(() => call("backup", {}), "Backed up")}
        >
          Back up now
        </Button>
      }
    >
      <Loaded query={useQuery("list_backups", {})}>
        {({ backups }) =>
          backups.length ? (
            <Table
              label="Backups"
              stacks
              columns={["Made", "File", "#Size", ""]}
              rows={backups.map(({ path, created_at, bytes: size }) => [
                <span class="nowrap">{moment(created_at)}</span>,
                <Path path={path} />,
                bytes(size),
                <Button onClick={() => restore(path, created_at)}>Restore</Button>,
              ])}
            />
          ) : (
            <Empty icon={DatabaseBackup} title="No backups yet">
              One is also made by itself before a workspace is merged or deleted.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
