# ruff: noqa: E501 (the long lines are source in other languages)
"""Each language, on a small project. Namesakes are planted so that a match by name would fail."""

from forelore.code.lookup import Node


def test_python(project):
    code = project(
        {
            "src/pay/__init__.py": "from .ledger import Ledger as Book\n",
            "src/pay/json.py": "def dumps(value): ...\n",
            "src/pay/decoy.py": "class Other:\n    def post(self): ...\n    def audit(self): ...\n",
            "src/pay/ledger.py": '''
RETRIES = 3
PASSWORD = "hunter2"

class Base:
    def close_day(self): ...

class Ledger(Base):
    """Double-entry accounts."""

    @property
    def total(self) -> int:
        unit = 1
        return unit

    async def post(
        self,
        cents: int,  # never a float
    ) -> None:
        self.close_day()

def connect() -> "Ledger | None":
    return Ledger()
''',
            "src/pay/billing.py": """
import json
import pay.ledger
from pay import Book
from . import ledger as books

class Billing:
    def __init__(self, book: Book):
        self.book = book

    def charge(self):
        self.book.post(1)
        json.dumps({})

def nightly():
    with books.connect() as opened:
        opened.close_day()
    pay.ledger.connect()

def shadowed(nightly, thing):
    nightly()
    thing.audit()
""",
        }
    )
    code.has("""
        src/pay/ledger.py::Ledger inherits src/pay/ledger.py::Base
        src/pay/ledger.py::Ledger.post calls src/pay/ledger.py::Base.close_day
        src/pay/billing.py imports src/pay/ledger.py
        src/pay/billing.py::Billing.charge calls src/pay/ledger.py::Ledger.post
        src/pay/billing.py::nightly calls src/pay/ledger.py::connect
        src/pay/billing.py::nightly calls src/pay/ledger.py::Base.close_day
    """)
    assert code.reaching("src/pay/decoy.py") == {
        "src/pay/billing.py::shadowed calls? src/pay/decoy.py::Other.audit"
    }
    assert not code.reaching("src/pay/json.py") | code.reaching("src/pay/billing.py::nightly")
    assert code["src/pay/ledger.py::Ledger"].doc == "Double-entry accounts."
    post = code["src/pay/ledger.py::Ledger.post"]
    assert (post.kind, post.signature) == ("method", "async def post(self, cents: int) -> None")
    assert code["src/pay/ledger.py::Ledger.total"].line == 11
    assert code["src/pay/ledger.py::PASSWORD"].signature == "PASSWORD"
    assert code["src/pay/ledger.py::Ledger.total.unit"] is None


def test_javascript(project):
    code = project(
        {
            "lib/router.js": """
/** Matches paths to handlers. */
function Router() { this.reset(); }
Router.prototype.reset = function () {};
Router.prototype.handle = function (request) { this.reset(); };
module.exports = Router;
""",
            "lib/util/index.js": "exports.escape = (text) => text;\nexports.etag = function () {};\n",
            "lib/decoy.js": "export function escape() {}\n",
            "lib/app.js": """
const Router = require('./router');
const { escape: clean } = require('./util');
const util = require('./util');

class App extends Router {
  #send = (body) => clean(body);
  listen() { this.#send(util.etag()); this.handle(); }
}
[1].forEach(function () { const hidden = new App(); hidden.listen(); });
""",
        }
    )
    code.has("""
        lib/app.js imports lib/util/index.js
        lib/app.js::App inherits lib/router.js::Router
        lib/app.js::App.#send calls lib/util/index.js::escape
        lib/app.js::App.listen calls lib/util/index.js::etag
        lib/app.js::App.listen calls lib/app.js::App.#send
        lib/app.js::App.listen calls lib/router.js::Router.handle
        lib/router.js::Router.handle calls lib/router.js::Router.reset
        lib/app.js calls lib/app.js::App.listen
    """)
    assert not code.reaching("lib/decoy.js")
    assert code["lib/router.js::Router"].doc == "Matches paths to handlers."
    assert code["lib/app.js::hidden"] is None


def test_typescript_and_tsx(project):
    code = project(
        {
            "tsconfig.json": '{"compilerOptions": {"paths": {"@api/*": ["./src/api/*"], // alias\n}}}',
            "src/api/index.ts": "export * from './client.js';\n",
            "src/api/client.ts": """
export interface Source { load(id: string): Promise<string> }
export enum Mode { Fast }
export type Id = string;
/** Talks to the server. */
export class Client implements Source {
  async load(id: Id): Promise<string> { return id; }
}
export const connect = (): Client => new Client();
""",
            "src/store.ts": """
import { Client } from '@api/index';
export default class Store {
  constructor(private readonly client: Client) {}
  refresh() { return this.client?.load('1'); }
}
""",
            "src/Badge.tsx": "export default function Badge() { return <b>new</b>; }\n",
            "src/Page.tsx": """
import Label from './Badge';
import type Store from './store';
export const Page = (props: Props, store: Store) => <div onClick={() => store.refresh()}><Label /></div>;
""",
        }
    )
    code.has("""
        src/api/client.ts::Client inherits src/api/client.ts::Source
        src/api/client.ts::connect calls src/api/client.ts::Client
        src/store.ts imports src/api/client.ts
        src/store.ts::Store.refresh calls src/api/client.ts::Client.load
        src/Page.tsx::Page calls src/Badge.tsx::Badge
        src/Page.tsx::Page calls src/store.ts::Store.refresh
    """)
    kinds = [
        code[f"src/api/client.ts::{name}"].kind for name in ("Source", "Mode", "Id", "connect")
    ]
    assert kinds == ["interface", "enum", "type", "function"]
    assert code["src/api/client.ts::Client"].doc == "Talks to the server."
    assert code.graph.incoming([Node("src/Badge.tsx", "Badge")])[0].source.qualname == "Page"


def test_go(project):
    code = project(
        {
            "go.mod": "module example.invalid/shop/v2\n",
            "store/store.go": """package store

const MaxRows = 100

type base struct{}

func (b base) Ping() {}

// Store keeps the orders.
type Store struct {
	base
}

func Open(path string) (*Store, error) { return &Store{}, nil }
""",
            "store/save.go": 'package store\n\nfunc (s *Store) Save() { s.Ping(); Open("") }\n',
            "errors/errors.go": "package errors\n\nfunc New() {}\n",
            "cmd/main.go": """package main

import (
	"errors"
	"example.invalid/shop/v2/store"
)

func main() {
	db, err := store.Open("x")
	db.Save()
	errors.New(store.MaxRows)
}
""",
        }
    )
    code.has("""
        cmd/main.go imports store/store.go
        cmd/main.go::main calls store/store.go::Open
        cmd/main.go::main calls store/save.go::Store.Save
        cmd/main.go::main uses store/store.go::MaxRows
        store/save.go::Store.Save calls store/store.go::base.Ping
        store/save.go::Store.Save calls store/store.go::Open
        store/store.go::Store inherits store/store.go::base
    """)
    assert not code.reaching("errors/")
    assert code["store/store.go::Store"].doc == "Store keeps the orders."
    assert code.graph.owner(Node("store/save.go", "Store.Save")) == Node("store/store.go", "Store")


def test_rust(project):
    code = project(
        {
            "Cargo.toml": '[package]\nname = "rate-limit"\n',
            "src/lib.rs": "pub mod bucket;\nmod clock;\npub use bucket::Bucket;\npub trait Limit {}\n",
            "src/clock/mod.rs": "pub fn ticks() -> u64 { 0 }\n",
            "src/bucket.rs": """
use crate::{clock::{self, ticks as moment}, Limit};

/// A token bucket.
#[derive(Debug)]
pub struct Bucket<T> { size: T }

impl<T> Bucket<T> {
    pub fn new() -> Self { moment(); todo!() }
    pub fn size(&mut self) -> &mut Bucket<T> { super::clock::ticks(); self }
    pub fn take(&self) -> bool { Self::new(); serde_json::take(); true }
}
impl<T> Limit for Bucket<T> {}
fn refill() -> u64 { clock::ticks() }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn refills() { assert_eq!(refill(), 0); }
}
""",
            "tests/api.rs": "use rate_limit::Bucket;\nfn takes() { let b = Bucket::new(); b.size().take(); }\n",
        }
    )
    code.has("""
        src/lib.rs imports src/clock/mod.rs
        src/bucket.rs::Bucket inherits src/lib.rs::Limit
        src/bucket.rs::Bucket.new calls src/clock/mod.rs::ticks
        src/bucket.rs::Bucket.size calls src/clock/mod.rs::ticks
        src/bucket.rs::refill calls src/clock/mod.rs::ticks
        src/bucket.rs::Bucket.take calls src/bucket.rs::Bucket.new
        src/bucket.rs::tests.refills calls src/bucket.rs::refill
    """)
    assert code.reaching("src/bucket.rs::Bucket.take") == {
        "tests/api.rs::takes calls src/bucket.rs::Bucket.take"
    }
    assert code["src/bucket.rs::Bucket"].doc == "A token bucket."


def test_java(project):
    code = project(
        {
            "main/shop/Repo.java": "package shop;\npublic interface Repo<T> { T fetch(long id); }\n",
            "main/other/Repo.java": "package other;\npublic class Repo { void fetch() {} }\n",
            "main/util/Checks.java": "package util;\npublic class Checks { public static void require() {} }\n",
            "main/shop/Base.java": "package shop;\nabstract class Base { void audit() {} }\n",
            "main/shop/Orders.java": """package shop;

import static util.Checks.require;

public class Orders extends Base {
  private final Repo<String> repo;

  public Orders(Repo<String> repo) { this.repo = repo; }

  /**
   * Ships one order.
   */
  @Transactional
  public void ship(long id) { require(); repo.fetch(id); audit(); }
}
""",
            "test/shop/OrdersTest.java": "package shop;\nclass OrdersTest { void ships() { var o = new Orders(null); o.ship(1); } }\n",
        }
    )
    code.has("""
        main/shop/Orders.java imports main/util/Checks.java
        main/shop/Orders.java::Orders inherits main/shop/Base.java::Base
        main/shop/Orders.java::Orders.ship calls main/util/Checks.java::Checks.require
        main/shop/Orders.java::Orders.ship calls main/shop/Repo.java::Repo.fetch
        main/shop/Orders.java::Orders.ship calls main/shop/Base.java::Base.audit
        test/shop/OrdersTest.java::OrdersTest.ships calls main/shop/Orders.java::Orders.ship
    """)
    assert not code.reaching("main/other/")
    assert code["main/shop/Orders.java::Orders.ship"].doc == "Ships one order."


def test_csharp(project):
    code = project(
        {
            "Core/Mail.cs": "namespace Shop.Mail { public interface ISender { void Deliver(); } }\n",
            "Core/Old.cs": "namespace Legacy { public class ISender { void Deliver() {} } }\n",
            "Core/Clock.cs": "namespace Shop.Time;\npublic static class Clock { public static int Tick<T>() => 0; }\n",
            "Web/GlobalUsings.cs": "global using Shop.Time;\n",
            "Web/Orders.Audit.cs": "namespace Shop.Web;\npartial class Orders { void Audit() {} }\n",
            "Web/Orders.cs": """using Shop.Mail;

namespace Shop.Web;

public partial class Orders : ISender
{
    private readonly ISender _sender;
    public int Count { get; set; }

    /// <summary>Ships one order.</summary>
    public async Task Ship() { _sender.Deliver(); Clock.Tick<int>(); this.Audit(); }
}
""",
        }
    )
    code.has("""
        Web/Orders.cs::Orders inherits Core/Mail.cs::ISender
        Web/Orders.cs::Orders.Ship calls Core/Mail.cs::ISender.Deliver
        Web/Orders.cs::Orders.Ship calls Core/Clock.cs::Clock.Tick
        Web/Orders.cs::Orders.Ship calls Web/Orders.Audit.cs::Orders.Audit
    """)
    assert not code.reaching("Core/Old.cs")
    assert code["Web/Orders.cs::Orders.Ship"].doc == "Ships one order."
    assert code["Web/Orders.cs::Orders.Count"].kind == "property"


def test_c(project):
    code = project(
        {
            "include/ring.h": """#ifndef RING_H
#define RING_H
#define RING_SIZE 64
#define WRAP(n) ((n) % RING_SIZE)
typedef struct { char *data; int head; } ring_t;
char *ring_next(ring_t *ring);
#endif
""",
            "src/ring.c": """#include "ring.h"
static int used = 0;
/* The next free slot. */
char *ring_next(ring_t *ring) { return ring->data + WRAP(ring->head); }
""",
            "src/other.c": '#include "ring.h"\nstatic char *ring_next(void) { return 0; }\n',
            "src/main.c": "#include <stdio.h>\n#include <ring.h>\nint main(void) { puts(ring_next(0)); }\n",
        }
    )
    code.has("""
        src/main.c imports include/ring.h
        src/main.c::main calls src/ring.c::ring_next
        src/ring.c::ring_next calls include/ring.h::WRAP
    """)
    assert not code.reaching("src/other.c")
    assert code["src/ring.c::ring_next"].doc == "The next free slot."
    assert code["src/ring.c::used"].kind == "variable"
    assert code["include/ring.h::ring_t.head"].kind == "field"


def test_cpp(project):
    code = project(
        {
            "db/env.h": "namespace kv {\nclass KV_EXPORT Env { public: void Sync(); };\nint Now();\n}\n",
            "db/env.cc": '#include "db/env.h"\nnamespace kv {\nvoid Env::Sync() {}\nint Now() { return 0; }\n}\n',
            "db/table.h": """#include "db/env.h"
namespace kv {
template <typename T> struct Base { void Lock() {} };
// A sorted file.
class Table : public Base<int> {
 public:
  void Flush();
 private:
  Env* const env_ GUARDED_BY(mutex_);
};
}
""",
            "db/table.cc": '#include "db/table.h"\nvoid kv::Table::Flush() { Lock(); env_->Sync(); kv::Now(); }\n',
            "main.cc": '#include "db/table.h"\nint main() { auto t = std::make_unique<kv::Table>(); t->Flush(); }\n',
        }
    )
    code.has("""
        db/table.h::Table inherits db/table.h::Base
        db/table.cc::Table.Flush calls db/table.h::Base.Lock
        db/table.cc::Table.Flush calls db/env.cc::Env.Sync
        db/table.cc::Table.Flush calls db/env.cc::Now
        main.cc::main calls db/table.cc::Table.Flush
    """)
    assert code["db/table.h::Table"].doc == "A sorted file."


def test_sql(project):
    code = project(
        {
            "001.sql": """-- People who can sign in.
CREATE TABLE public.users (id serial PRIMARY KEY, email text NOT NULL);
create table "orders" (id int, user_id int REFERENCES users (id));
CREATE FUNCTION touch() RETURNS trigger AS $$
BEGIN
  IF NEW.id > 0 THEN UPDATE users SET email = ''; END IF;
  RETURN NEW;
END; $$ LANGUAGE plpgsql;
""",
            "002.sql": """CREATE VIEW buyers AS SELECT email FROM users JOIN orders o ON o.user_id = users.id;
CREATE INDEX by_user ON orders (user_id);
CREATE TRIGGER touched AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION touch();
ALTER TABLE users ADD COLUMN name text;
""",
        }
    )
    code.has("""
        001.sql::orders.user_id uses 001.sql::users
        001.sql::touch uses 001.sql::users
        002.sql::buyers uses 001.sql::users
        002.sql::buyers uses 001.sql::orders
        002.sql::by_user uses 001.sql::orders
        002.sql::touched calls 001.sql::touch
        002.sql uses 001.sql::users
    """)
    assert code["001.sql::users"].doc == "People who can sign in."
    assert code["001.sql::users.email"].kind == "column"


def test_terraform(project):
    code = project(
        {
            "variables.tf": '# Where it runs.\nvariable "region" { default = "eu" }\nlocals {\n  name = "shop"\n}\n',
            "net/main.tf": 'variable "region" {}\noutput "vpc" { value = var.region }\n',
            "main.tf": """module "net" {
  source = "./net"
  region = var.region
}
data "aws_ami" "base" {}
resource "aws_instance" "web" {
  ami  = data.aws_ami.base.id
  vpc  = module.net.vpc
  tags = { Name = "${local.name}-web" }
}
output "ip" { value = aws_instance.web.public_ip }
""",
        }
    )
    code.has("""
        main.tf imports net/main.tf
        main.tf::module.net uses variables.tf::var.region
        net/main.tf::output.vpc uses net/main.tf::var.region
        main.tf::aws_instance.web uses main.tf::data.aws_ami.base
        main.tf::aws_instance.web uses net/main.tf::output.vpc
        main.tf::aws_instance.web uses variables.tf::local.name
        main.tf::output.ip uses main.tf::aws_instance.web
    """)
    assert code["variables.tf::var.region"].doc == "Where it runs."
    assert "eu" not in code["variables.tf::var.region"].signature


def test_cycles_end(project):
    code = project(
        {
            "a.py": "from b import *\nfrom b import x, B\nclass A(B):\n    def f(self): self.g(); x(); y()\n",
            "b.py": "from a import *\nfrom a import x, A\nclass B(A): ...\nz = z()\nz.q()\n",
        }
    )
    code.has("a.py::A inherits b.py::B")
