import { agreed, isDefined, reachable } from '../../core/collections';
import { type Edit, insertAt, UnsafeEdit, wrap } from '../../core/edits/edit';
import { replace } from '../../core/edits/expressions';
import { provideModule } from '../../core/edits/statements';
import { said } from '../../core/failure/wording';
import { actorClassesOf, loopedOver,
  isCaught,
  membersOf,
  rayCalls,
  remotesOf
} from '../../core/frameworks/ray';
import { onTrail, suspects } from '../../core/incident';
import { type Diagnosis, type Pitfall, report } from '../../core/pitfall';
import { routesTo } from '../../core/python/context';
import { flowOf, rayTarget } from '../../core/python/flow';
import { usesModule } from '../../core/python/imports';
import type { Program } from '../../core/python/program';
import {
  argumentsOf,
  calleeName,
  callTaking,
  definedName,
  methodsOf,
  type Node,
  receiverOf,
  valuesOf
} from '../../core/python/syntax';
import { areSame } from '../../core/python/values';
import { quoted } from '../../core/text';

type Kind = 'function' | 'class' | 'method';

// `remote_function.py` and `actor.py`; the forms with "Use" are Ray Client's (`util/client/common.py`).
const MESSAGES: [Kind, RegExp][] = [
  [
    'function',
    /Remote functions? cannot be called directly(?:\. (?:Instead of running '|Use )(?:[^' ]*\.)?(\w+)(?:\(|\.remote method))?/
  ],
  [
    'class',
    /(?:Actors|Remote actor) cannot be instantiated directly(?:\. (?:Instead of '|Use )(\w+))?/
  ],
  [
    'method',
    /Actor methods cannot be called directly(?:\. Instead of running '(?:object\.)?(\w+))?/
  ]
];
const NOUNS: Record<Kind, string> = {
  function: 'a remote function',
  class: 'an actor class',
  method: "an actor's method"
};

interface DirectCall {
  call: Node;
  kind: Kind;
}

interface Facts extends Diagnosis {
  calls: DirectCall[];
}

export const remoteCalledDirectly: Pitfall<Facts> = {
  id: 'ray-remote-called-directly',
  title: 'A remote function or an actor is called without `.remote`',
  severity: 'error',
  versions: 'All versions of Ray.',
  explanation:
    '`ray.remote` replaces a function or a class with an object that can only submit work. ' +
    '`.remote(…)` does that and returns a reference at once, and `ray.get` waits for the value.',
  links: [report('ray-project/ray', 2827)],
  anchors: ['cannot be called directly', 'cannot be instantiated directly'],

  diagnose(incident) {
    const [kind, pattern] = MESSAGES.find(([, each]) => said(incident, each)) ?? [];
    if (!kind || !pattern) {
      return undefined;
    }
    const { program } = incident;
    const name = said(incident, pattern)?.[1];
    const known = directCalls(program);
    const ofKind = known.filter(each => each.kind === kind).map(({ call }) => call);
    const named = program.calls.filter(call => calleeName(call) === name);
    // What another module defines is known by its name alone, and then only on the failed line.
    const at = suspects(incident, ofKind)[0] ?? agreed(onTrail(incident, named));
    const calls = at && !ofKind.includes(at) ? [{ call: at, kind }, ...known] : known;
    const submitted = program.calls.flatMap(call => rayTarget(call)?.text.split('.').at(-1) ?? []);
    const isMended = !at && name !== undefined && submitted.includes(name);
    return { ...factsOf(kind, at, at ? calls : [], name), isMended };
  },

  check: ({ program }) =>
    directCalls(program)
      .filter(({ call }) => !routesTo(program, call).flat().some(isCaught))
      .map(each => factsOf(each.kind, each.call, [each])),

  remedies: [
    {
      name: 'remote',
      title: 'Call it with `.remote`',
      givesUpNothing: true,
      plan({ calls }, { program }) {
        const methods = calls.flatMap(({ call, kind }) =>
          kind === 'class' ? methodCallsOn(program, call) : []
        );
        const all = [...calls, ...methods.map((call): DirectCall => ({ call, kind: 'method' }))];
        return {
          edits: all.flatMap(each => submit(program, each)),
          effect: 'keeps-results',
          cost:
            'A call that is fetched at once runs, but not in parallel: for that, collect the references and fetch them together. ' +
            'The worker gets copies of the arguments.'
        };
      }
    }
  ]
};

function factsOf(kind: Kind, at: Node | undefined, calls: DirectCall[], name?: string): Facts {
  const callee = at?.child('function')?.text ?? name;
  return {
    cause: `${callee ? quoted(callee) : 'What is called'} is ${NOUNS[kind]}, which runs only through \`.remote(…)\`.`,
    at,
    calls,
    steps: [
      'Write `ray.get(f.remote(x))` for `f(x)`, `C.remote(x)` for `C(x)`, and `ray.get(actor.method.remote(x))` for a method.'
    ]
  };
}

function directCalls(program: Program): DirectCall[] {
  if (!usesModule(program, /^ray\b/)) {
    return [];
  }
  return program.calls.flatMap((call): DirectCall[] => {
    const [remote] = remotesOf(program, call.child('function') ?? call);
    if (remote) {
      return [{ call, kind: remote.definition.is('class_definition') ? 'class' : 'function' }];
    }
    return methodOf(program, call) ? [{ call, kind: 'method' }] : [];
  });
}

/** The actor's method that a call names. */
function methodOf(program: Program, call: Node): Node | undefined {
  const receiver = receiverOf(call);
  const methods = receiver ? actorClassesOf(program, receiver).flatMap(methodsOf) : [];
  return methods.find(method => definedName(method) === calleeName(call));
}

/** The calls on an instance that is to become an actor. An actor's attributes cannot be read. */
function methodCallsOn(program: Program, instance: Node): Node[] {
  const uses = program.find('attribute').filter(use => {
    const object = use.child('object');
    return object && object.text !== 'self' && membersOf(program, object).includes(instance);
  });
  return uses.flatMap(use => {
    const isSubmitted = [use, use.parent].some(each =>
      /^(?:remote|options)$/.test(each?.child('attribute')?.text ?? '')
    );
    if (isSubmitted) {
      return [];
    }
    if (use.field !== 'function' || !use.parent) {
      throw new UnsafeEdit("an actor's attribute cannot be read", use);
    }
    return [use.parent];
  });
}

function submit(program: Program, { call, kind }: DirectCall): Edit[] {
  const remote = insertAt(call.cell, call.child('function')?.end ?? call.start, '.remote');
  const outer = call.parent?.parent;
  if (outer?.is('call') && rayTarget(outer) === call) {
    // `f(x).remote()` and `f().remote(x)` each mean `f.remote(x)`.
    const [own, outers] = [call, outer].map(each => argumentsOf(each).length > 0);
    if (own && outers) {
      throw new UnsafeEdit('both calls have arguments', call);
    }
    const start = own ? call.end : remote.start;
    const rest = replace(program, outer, '', {
      cell: call.cell,
      start,
      end: own ? outer.end : call.end
    });
    return own ? [remote, ...rest] : rest;
  }
  const list =
    call.field === 'body' && call.parent?.is('list_comprehension') ? call.parent : undefined;
  if (kind === 'class' || call.parent?.is('await') || isFetched(program, call)) {
    return [remote];
  }
  const bodies = [methodOf(program, call), ...flowOf(program).targetsOf(call)].filter(isDefined);
  if (bodies.some(body => body.find('yield').length > 0)) {
    throw new UnsafeEdit('a generator gives a reference for each item', call);
  }
  const ray = provideModule(program, 'ray', 'ray', call);
  return [...ray.edits, ...wrap(list ?? call, `${ray.name}.get(`, ')'), remote];
}

/** Whether the code treats a call's result as a reference already. */
function isFetched(program: Program, call: Node): boolean {
  const taker = callTaking(call);
  const list = taker && calleeName(taker) === 'append' ? receiverOf(taker) : undefined;
  const fetched = rayCalls(program, 'get|wait').flatMap(each => valuesOf(each).slice(0, 1));
  // Origins would lead through the call, to what its function returns.
  const held = reachable(fetched, node => {
    if (node.is('list', 'list_comprehension')) {
      return node.is('list') ? node.children : node.children.slice(0, 1);
    }
    const bindings = node.is('identifier') ? program.bindingsOf(node) : [];
    return bindings.flatMap(binding => binding.value ?? loopedOver(binding) ?? []);
  });
  return held.includes(call) || fetched.some(each => areSame(program, each, list));
}
