<idea-plugin>
  <id>flowlsp</id>
  <name>Flow (flow-lsp)</name>
  <vendor>flow-lsp</vendor>
  <description>
    The Flow language: diagnostics, completion, navigation and colours, in .flow files and in
    Python, JavaScript and TypeScript strings.
  </description>

  <depends>com.intellij.modules.platform</depends>
  <depends>com.intellij.modules.lsp</depends>
  <depends>org.jetbrains.plugins.textmate</depends>

  <!-- A file type of our own would displace the TextMate colours. -->
  <extensions defaultExtensionNs="com.intellij">
    <platform.lsp.serverSupportProvider implementation="flowlsp.FlowServerProvider"/>
    <textmate.bundleProvider implementation="flowlsp.FlowBundleProvider"/>
    <projectConfigurable id="flowlsp" parentId="language" displayName="Flow"
                         instance="flowlsp.FlowSettings" nonDefaultProject="true"/>
    <notificationGroup id="Flow" displayType="BALLOON"/>
  </extensions>

  <!-- Releases before 2026.1 show no lenses. -->
  <actions>
    <action id="flowlsp.Run" class="flowlsp.FlowAction$Run" text="Run a Flow">
      <add-to-group group-id="EditorPopupMenu"/>
    </action>
    <action id="flowlsp.Graph" class="flowlsp.FlowAction$Graph" text="Show the Flow Graph">
      <add-to-group group-id="EditorPopupMenu"/>
    </action>
  </actions>
</idea-plugin>
