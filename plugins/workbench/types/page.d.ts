// The types that every module of the page may use. Those of the server are in routes.d.ts, which is generated.

type Children = import("preact").VNode<object> | string | number | boolean | null | undefined | readonly Children[];
type Signal<T> = import("@preact/signals").Signal<T>;
type ElementProps = import("preact").DOMAttributes<HTMLInputElement> & { [name: string]: unknown };
type Keyed = { key?: string | number };

/** The `h` of static/lib/view.js. */
interface Hyperscript {
  (tag: string, props: ElementProps | null, ...children: Children[]): import("preact").VNode<object>;
  (tag: string, ...children: Children[]): import("preact").VNode<object>;
  <P>(
    component: (props: P) => unknown,
    props?: (NoInfer<P extends unknown ? Omit<P, "children"> : never> & Keyed) | null,
    ...children: Children[]
  ): import("preact").VNode<object>;
}

type Params = Record<string, string | undefined>;
type NewParams = Record<string, string | number | null | undefined>;
type ScreenProps = { project: Api.ProjectOverview; params: Params };

type Reply<Route extends keyof Api.GET> = Api.GET[Route]["reply"];
/** While it is `refreshing`, its data is from before the last change. */
type Query<T> = { data: T | undefined; error: Error | null; loading: boolean; readonly refreshing: boolean };

type Point = { x: number; y: number };
/** x0, y0, x1, y1 */
type Rect = readonly number[];
type Outline = readonly (readonly number[])[];
type Drag = {
  move?(point: Point, event: PointerEvent): void;
  end?(point: Point, event: PointerEvent): void;
  cancel?(): void;
};
type StageHandlers = {
  onPress?(point: Point, event: PointerEvent): Drag | null | undefined | false;
  onClick?(point: Point, event: PointerEvent): void;
  onHover?(point: Point | null): void;
  drawing?: boolean;
  message?: Children;
  view?: import("../src/whybox_workbench/static/lib/stage-view.js").StageView;
  children?: Children;
};

type Tone = "info" | "good" | "warn" | "bad";
type Control<T> = { value: T; onChange(value: T): unknown; label?: string; disabled?: boolean; title?: string };
/** A value, its label and perhaps a tooltip. */
type Options = readonly (readonly string[])[];
type Settings = Record<string, string | boolean>;

// biome-ignore lint/suspicious/noExplicitAny: `h` cannot infer the type of a component's rows
type Row = Record<string, any>;
type Column<T> = { title: Children; cell(row: T): Children; kind?: "number" | "name" | "actions" };
type TableProps<T> = { columns: readonly (Column<T> | false)[]; rows: readonly T[]; rowKey(row: T): string | number };
type ListProps<T> = TableProps<T> & {
  id: string;
  noun: string;
  search?(row: T): string;
  tools?: Children;
  empty?: Children;
};
